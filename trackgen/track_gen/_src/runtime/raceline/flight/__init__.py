"""Racing lines through gates: `sketch` finds a way round, and `descent` makes it fast."""
