"""The user's work as one value, which is what undo steps through."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from track_gen.knobs import KnobGroup
from track_gen.raceline import CarLimits, DroneLimits
from track_gen.settings import Settings, preset
from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import Edited, EditedBatch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.batches.stars import Star
from workbench.model.document.backdrop import Backdrop


@dataclass(frozen=True)
class Design:
    """The knobs of one kind. A reset returns to `base`: the `preset`, or else a settings file."""

    settings: Settings
    base: Settings
    preset: str | None = None

    @classmethod
    def of_preset(cls, name: str, like: Settings) -> Self:
        """With the seed, batch size and device of `like`."""
        settings = on_seeds_of(preset(name), like)
        return cls(settings, settings, name)


@dataclass(frozen=True)
class Document:
    """`designs` and `loaded`, the open files, have an entry for "tracks", "gates" or both."""

    kind: str
    designs: Mapping[str, Design]
    loaded: Mapping[str, LoadedBatch] = field(default_factory=dict)
    stars: tuple[Star, ...] = ()
    shown: Batch | None = None
    """Files, stars, a recording's courses or an edited one, in place of what the knobs make."""
    edited: tuple[Edited, ...] = ()
    backdrop: Backdrop | None = None
    options: Mapping[str, KnobGroup] = field(default_factory=dict)
    """The values of each `UndoableOptions` that has changed."""

    @property
    def in_hand(self) -> Edited | None:
        """The edited course that is shown."""
        return self.shown.edited if isinstance(self.shown, EditedBatch) else None

    @property
    def design(self) -> Design:
        return self.designs[self.kind]

    @property
    def settings(self) -> Settings:
        return self.design.settings

    def with_design(self, design: Design) -> Self:
        """The other kind keeps its design."""
        kind = design.settings.kind
        return replace(self, kind=kind, designs={**self.designs, kind: design}, shown=None)

    def with_settings(self, settings: Settings) -> Self:
        before = self.designs.get(settings.kind) or Design(settings, settings)
        return self.with_design(replace(before, settings=settings))

    def limits_of(self, kind: str) -> CarLimits | DroneLimits | None:
        return self.designs[kind].settings.limits if kind in self.designs else None

    def with_limits(self, kind: str, limits: CarLimits | DroneLimits | None) -> Self:
        """Whatever is shown stays."""
        if (design := self.designs.get(kind)) is None:
            return self
        design = replace(design, settings=replace(design.settings, limits=limits))
        return replace(self, designs={**self.designs, kind: design})

    def timed(self, settings: Settings) -> Settings:
        """A batch's settings, which hold no limits, with this document's."""
        return replace(settings, limits=self.limits_of(settings.kind))

    def of_kind(self, kind: str, first_preset: str) -> Self:
        """With the knobs that were last used there, or else those of `first_preset`."""
        if kind not in self.designs:
            return self.with_design(Design.of_preset(first_preset, self.settings))
        return self.with_settings(on_seeds_of(self.designs[kind].settings, self.settings))


def on_seeds_of(settings: Settings, other: Settings) -> Settings:
    """`settings`, with the seed, batch size and device of `other`, and its venue if they fit."""
    config = other.config
    sized = settings.with_values(num_envs=config.num_envs, device=config.device)
    if config.venue:
        with suppress(ValueError):
            sized = sized.with_values(venue=config.venue, venue_margin=config.venue_margin)
    return replace(sized, seed=other.seed)
