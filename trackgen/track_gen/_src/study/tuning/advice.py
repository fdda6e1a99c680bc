"""What is wrong with some settings, and the remedies that were seen to help."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs.knob import typed
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.character import LostCharacter, looks_oval

GOOD_YIELD = 0.95


@dataclass(frozen=True, eq=False)
class Remedy:
    """A change of one knob or a few, which helped on these very settings."""

    changes: Mapping[str, Any]
    """The new values, by knob."""
    settings: Settings
    """The settings with those changes made."""
    measurements: Measurements
    """On seeds that it was not chosen on."""
    makes_ovals: bool
    """Whether it rounds off tracks that had corners."""

    @property
    def options(self) -> str:
        """As typed on the command line."""
        return " ".join(f"--set {name}={typed(value)}" for name, value in self.changes.items())


@dataclass(frozen=True, eq=False)
class Advice:
    """What `advise` found wrong with some settings, and the changes that helped."""

    measurements: Measurements
    """Of the settings as they are, on the seeds that the remedies were confirmed on."""
    lost_character: LostCharacter | None
    """Set if making room for the road has left little more than ovals."""
    remedies: tuple[Remedy, ...]
    """Those that give up least come first. They mend the yield, or if that is good, the shapes."""
    trials: int
    """How many changes were tried."""
    out_of_time: bool
    """Whether the time limit ended the search."""

    @property
    def low_yield(self) -> bool:
        """Whether under 95% of the courses are valid."""
        return self.measurements.mean("yield") < GOOD_YIELD

    @property
    def without_remedy(self) -> str:
        """Why there is none."""
        if not (self.low_yield or self.lost_character):
            valid, count = self.measurements.valid.sum(), len(self.measurements)
            return f"Failures are rare: {valid} of {count} other seeds are valid."
        when = "there was time for" if self.out_of_time else "were tried"
        return f"None of the {self.trials} changes that {when} clearly helped."

    def outcome(self, remedy: Remedy) -> str:
        """What a remedy gives, in a few words."""
        found = remedy.measurements
        words = f"{100 * int(found.valid.sum()) // len(found)}% valid"
        if not self.low_yield:
            return f"{found.percentile('corners', 50):.0f} corners, {words}"
        return words + ", but ovals" * remedy.makes_ovals

    def __str__(self) -> str:
        """For a terminal. It is empty if nothing is wrong."""
        lines = [str(self.lost_character)] if self.lost_character else []
        if self.remedies:
            lines.append(f"Each of these helped, on {len(self.measurements)} other seeds:")
            width = max(len(remedy.options) for remedy in self.remedies)
            lines += [f"  {r.options:{width}}  {self.outcome(r)}" for r in self.remedies]
        elif self.low_yield or self.lost_character:
            lines.append(self.without_remedy)
        return "\n".join(lines)


def needs_advice(found: Measurements) -> bool:
    """Whether a batch gives cause to call `advise`. This generates nothing."""
    return found.mean("yield") < GOOD_YIELD or looks_oval(found)
