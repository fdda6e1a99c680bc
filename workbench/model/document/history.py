"""Undo and redo."""

from collections import deque
from typing import Generic, TypeVar

State = TypeVar("State")


class History(Generic[State]):
    """A present state, with those before and after it. A whole drag is one step."""

    def __init__(self, present: State, depth: int = 500) -> None:
        self.present = present
        self.changes = 0  # which an undo does not take back
        self._past: deque[State] = deque(maxlen=depth)
        self._future: list[State] = []
        self._gesture: str | None = None

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def push(self, state: State, gesture: str | None = None) -> None:
        """Makes `state` the present. Pushes in a row with one `gesture` merge into one step."""
        if state == self.present:
            return
        if gesture is None or gesture != self._gesture:
            self._past.append(self.present)
        self.present, self._gesture = state, gesture
        self.changes += 1
        self._future.clear()

    def end_gesture(self) -> None:
        if self._gesture is not None and self._past and self._past[-1] == self.present:
            self._past.pop()  # the drag came back to where it began
        self._gesture = None

    def retract(self, state: State) -> None:
        """Replaces a present that turned out unusable, so that undo never returns to it."""
        self.present, self._gesture = state, None
        if self._past and self._past[-1] == state:
            self._past.pop()

    def undo(self) -> None:
        if self._past:
            self._future.append(self.present)
            self.present, self._gesture = self._past.pop(), None

    def redo(self) -> None:
        if self._future:
            self._past.append(self.present)
            self.present, self._gesture = self._future.pop(), None
