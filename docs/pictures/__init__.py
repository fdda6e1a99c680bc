"""Programs that take the manual's pictures of the window."""
