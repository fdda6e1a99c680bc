"""The names that people see, for the names that code uses."""

import re
from functools import lru_cache

from track_gen import GateGenConfig, TrackGenConfig
from track_gen.knobs import Knob
from track_gen.metrics import METRICS

_METRIC_LABELS = {name: metric.label for name, metric in METRICS.items()}
KNOB_LABELS = {
    name: knob.label
    for config in (TrackGenConfig, GateGenConfig)
    for name, knob in config.declared().items()
}


def metric_label(name: str) -> str:
    """Other words in a list of metrics, such as "nothing", get a capital too."""
    return _METRIC_LABELS.get(name, name.capitalize())


@lru_cache(256)
def in_labels(sentence: str) -> str:
    """A sentence of the library's, with labels for those names that are no plain words."""
    labels = _METRIC_LABELS | KNOB_LABELS
    return re.sub(
        r"\b\w+_\w+\b",
        lambda name: f"“{labels[name[0]]}”" if name[0] in labels else name[0],
        sentence,
    )


def about_knob(knob: Knob, message: str) -> str:
    """Likewise for a refusal, which begins with the knob's own name."""
    rest = message.removeprefix(f"{knob.name} ")
    return in_labels(message if rest == message else f"{knob.label} {rest}")


def choice_label(choice: str | None) -> str:
    return "auto" if choice is None else choice.replace("_", " ")
