"""The user's own policies, each in a process of its own, and what comes of their driving."""
