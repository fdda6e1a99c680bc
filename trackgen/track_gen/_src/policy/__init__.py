"""A user's policy: loading it, and finding out where it fails."""
