"""The `trackgen` command."""
