"""The whole app without a window. Panels call it, views read it, and it imports no GUI."""
