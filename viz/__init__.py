"""Matplotlib figures of tracks and gate courses, in one style. None of them needs a display."""

from viz import style
from viz.batch import batch_figure
from viz.drawing import draw_course, draw_gates, draw_track, rows
from viz.venue import draw_venue

__all__ = ["batch_figure", "draw_course", "draw_gates", "draw_track", "draw_venue", "rows", "style"]
