"""Questions put to the collision checkers and the solid scene."""
