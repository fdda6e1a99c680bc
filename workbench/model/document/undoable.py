"""The knobs of an overlay, as part of the document."""

from dataclasses import replace
from typing import cast

from track_gen.knobs import KnobGroup
from workbench.model.document.bench import Bench
from workbench.model.knobs.editing import Group, Options


class UndoableOptions(Options[Group]):
    """Once it has a `bench`, each change is an undo step there.

    Assigning to `values` is none: it sets where the steps begin, as when a project opens.
    """

    def __init__(self, name: str, values: Group) -> None:
        self.bench: Bench | None = None
        self._name, self._start = name, values
        super().__init__(values)

    @property
    def values(self) -> Group:
        held = self.bench.document.options if self.bench else {}
        return cast(Group, held.get(self._name, self._start))

    @values.setter
    def values(self, values: Group) -> None:
        self._start = values

    def adopt(self, values: Group, gesture: str | None = None) -> None:
        """Sets every knob at once."""
        self.refusals.clear()
        self._change(values, gesture)

    def end_drag(self) -> None:
        if self.bench is not None:
            self.bench.end_drag()

    def _change(self, values: Group, gesture: str | None) -> None:
        if self.bench is None:
            self._start = values
            return
        held: dict[str, KnobGroup] = {**self.bench.document.options, self._name: values}
        if values == self._start:
            del held[self._name]
        self.bench.history.push(replace(self.bench.document, options=held), gesture)
