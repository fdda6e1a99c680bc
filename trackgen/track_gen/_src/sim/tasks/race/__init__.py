"""Several vehicles on each course: their grid, their rules and their standings."""
