"""Numbers that describe courses."""
