"""The shapes that a scene can hold."""
