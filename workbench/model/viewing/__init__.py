"""How a batch is laid out and looked at."""
