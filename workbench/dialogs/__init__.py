"""Modal windows. A command opens one by assigning it to `desk.dialog`."""
