"""Warp structs, made in one expression."""

from typing import Any


def filled(struct: type[Any], **members: object) -> Any:
    """An instance of a Warp struct."""
    instance = struct()
    for name, value in members.items():
        setattr(instance, name, value)
    return instance
