"""The knobs of an overlay or a driver."""

from collections.abc import Collection, Iterable
from typing import Any

from workbench.desk import Desk
from workbench.kit.knob_row import knob_row
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import suited


def option_rows(
    desk: Desk,
    all_options: Iterable[Options[Any]],
    env: int | None = None,
    but: Collection[str] = (),
) -> None:
    """Sliders and automatic values suit the courses on screen, or that one of them."""
    width = desk.bench.batch.width_of(env) if desk.bench.batch else 1.0
    for options in all_options:
        for declared in options.active_knobs():
            if declared.name not in but:
                knob, automatic = suited(options.values, declared, width)
                knob_row(options, knob, automatic=automatic)
