"""Says in words where a policy fails, and what it has never seen."""
