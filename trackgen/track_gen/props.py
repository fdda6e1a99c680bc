"""Poses for cones and wall pieces along a border: for drawing only, not for collision."""

from track_gen._src.runtime.samplers.props import PropSampler, PropSet

__all__ = ["PropSampler", "PropSet"]
