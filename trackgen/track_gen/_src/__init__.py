"""The implementation. Each folder imports only those before it in ``docs/architecture.md``."""
