"""The ``trackgen`` command."""
