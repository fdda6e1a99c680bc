"""What every reader of files shares: its limits, text, tables and archives of arrays."""
