"""Tasks that are added to an environment: the protocol, and ours."""
