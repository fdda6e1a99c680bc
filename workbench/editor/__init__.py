"""The Edit workspace in the view: what the mouse does in each mode, and the marks for that."""
