"""Bridges to other array libraries. Importing one does not import that library."""

from track_gen.interop import torch

__all__ = ["torch"]
