"""Real tracks in, simulator files out."""
