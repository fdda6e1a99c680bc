"""A list of stages with its buffers and launches."""
