"""Why the policies fail: a card for each finding, with its sentence and its ranges as bars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen import policy
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.batches.batch import ends
from workbench.model.policy.policies import LETTERS
from workbench.model.policy.work import MOST_TRACED
from workbench.theme import em, font, packed
from workbench.view.outcomes import FAILED, policy_colour

if TYPE_CHECKING:
    from track_gen.policy import Unfamiliar, Weakness

_ROW_EMS, _INDENT_EMS = 1.15, 2.2


class _Bar(NamedTuple):
    label: str
    colour: palette.Colour
    low: float
    high: float
    words: str
    value: float | None = None


def findings(desk: Desk) -> None:
    widgets.heading("Why it fails")
    for place, results in desk.policies.current.items():
        contender = desk.policies.contenders[place]
        if len(desk.policies.contenders) > 1:
            with font(0.92, bold=True):
                widgets.text(f"{LETTERS[place]}  {contender.title}", policy_colour(place))
        if (found := results.explanation) is None:
            if contender.explaining:
                widgets.note(icons.ICON_FA_HOURGLASS_HALF, "Looking for a pattern…", palette.MUTED)
            continue
        listed: list[Unfamiliar | Weakness] = [*found.unfamiliar, *found.weaknesses]
        for number, finding in enumerate(listed):
            if _card(f"finding/{place}/{number}", finding):
                desk.bench.select_next_of(np.unique(np.array(finding.courses, np.intp)))
        remarks = found.lines()[len(listed) :]
        remarks += [f"This is from the first {MOST_TRACED}."] * (len(results.batch) > MOST_TRACED)
        for words in remarks:
            widgets.note(icons.ICON_FA_CIRCLE_INFO, words, palette.MUTED)


def _bars_of(finding: Unfamiliar | Weakness) -> list[_Bar]:
    if isinstance(finding, policy.Weakness):
        rates = ("There", FAILED, finding.rate), ("Elsewhere", palette.MUTED, finding.elsewhere)
        return [
            _Bar(label, colour, *rate.interval, f"{rate.failed:,} of {rate.reached:,}", rate.share)
            for label, colour, rate in rates
        ]
    spans = ("Here", palette.ACCENT, finding.here), ("In training", palette.MUTED, finding.training)
    return [_Bar(label, colour, *span, " to ".join(ends(*span))) for label, colour, span in spans]


def _card(name: str, finding: Unfamiliar | Weakness) -> bool:
    """True if it was clicked."""
    words, bars, margin = widgets.printable(str(finding)), _bars_of(finding), em(0.55)
    width = max(imgui.get_content_region_avail().x, em(8))
    inner = width - em(_INDENT_EMS) - margin
    sentence = imgui.calc_text_size(words, wrap_width=inner).y + em(0.35)
    is_clicked = imgui.button(f"##{name}", (width, sentence + em(2 * _ROW_EMS) + 2 * margin))
    widgets.mark(name)
    widgets.tooltip("Select the next course of which this is true")
    corner, canvas = imgui.get_item_rect_min(), imgui.get_window_draw_list()
    x, y = round(corner.x + em(_INDENT_EMS)), round(corner.y + margin)
    icon = icons.ICON_FA_BURST if isinstance(finding, policy.Weakness) else icons.ICON_FA_EYE
    canvas.add_text((round(corner.x + em(0.65)), y), packed(bars[0].colour), icon)
    canvas.add_text(imgui.get_font(), em(), (x, y), packed(palette.TEXT), words, wrap_width=inner)
    _draw_bars(bars, x, y + sentence, inner)
    return is_clicked


def _draw_bars(bars: Sequence[_Bar], left: float, top: float, width: float) -> None:
    """On one scale. A rate has a dot on its 95% interval."""
    canvas, row, half = imgui.get_window_draw_list(), em(_ROW_EMS), em(0.2)
    start, length = left + em(5), max(width - em(11.5), em(1))
    low, high = min(bar.low for bar in bars), max(bar.high for bar in bars)
    low = low if bars[0].value is None else 0.0

    def x_of(value: float) -> float:
        return start + length * (value - low) / (high - low or 1)

    with font(0.85):
        for number, bar in enumerate(bars):
            y = top + (number + 0.5) * row
            line, ink = round(y - em(0.55)), packed(bar.colour)
            canvas.add_text((left, line), packed(palette.MUTED), bar.label)
            right = round(left + width - imgui.calc_text_size(bar.words).x)
            canvas.add_text((right, line), ink, bar.words)
            for a, b, colour in ((low, high, palette.BAR), (bar.low, bar.high, bar.colour)):
                corners = (x_of(a) - half, y - half), (x_of(b) + half, y + half)
                canvas.add_rect_filled(*corners, packed(colour), half)
            if bar.value is not None:
                canvas.add_circle_filled((x_of(bar.value), y), 1.6 * half, packed(palette.PAINT))
