"""Between text and values, for any format."""
