"""What an edited course must keep to, and where it does not."""
