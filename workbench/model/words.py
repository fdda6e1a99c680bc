"""Figures as the window spells them, so that one value reads the same everywhere."""

import math


def number(value: float) -> str:
    """Three digits, or all of those before the point. NaN is a dash."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def metres(length: float) -> str:
    return f"{number(length)} m"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def lap_time(seconds: float) -> str:
    """As a timing screen shows it."""
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes:.0f}:{rest:05.2f}" if minutes else f"{rest:.2f} s"
