"""The check of the component contract."""
