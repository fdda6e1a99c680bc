"""Courses in a PyTorch loop, with no copies. Needs the `torch` extra."""

from track_gen._src.runtime.torch import bind, from_tensor, registered, retain, views

__all__ = ["bind", "from_tensor", "registered", "retain", "views"]
