"""The user's work, and every change that can be made to it."""
