"""The mechanisms that the runtime utilities share."""
