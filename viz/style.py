"""The look of every figure, in the Okabe-Ito colours that colour-blind readers tell apart."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

__all__ = ["BAD", "BLUE", "GOOD", "INK", "MUTED", "ORANGE", "PINK", "SERIES", "figure", "tint"]

INK, MUTED = "#22272E", "#6B7480"
BLUE, ORANGE, GOOD, BAD = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK = "#CC79A7"
SERIES = (BLUE, ORANGE, GOOD, PINK, "#56B4E9", BAD)


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of that size in inches. Draw inside the block: the style holds only there."""
    with mpl.rc_context():
        mpl.rc("font", size=9)
        mpl.rc("text", color=INK, parse_math=False)
        mpl.rc("axes", edgecolor=MUTED, labelcolor=INK, titlesize=10, linewidth=0.6)
        mpl.rc("axes", prop_cycle=cycler(color=SERIES))
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("xtick", color=MUTED)
        mpl.rc("ytick", color=MUTED)
        mpl.rc("legend", frameon=False)
        yield Figure((width, height), dpi=110, facecolor="white", layout="constrained")


def tint(colour: str, strength: float = 0.25) -> tuple[float, float, float]:
    """`colour` thinned with white, for a fill under lines of that colour."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue
