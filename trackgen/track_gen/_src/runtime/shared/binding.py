"""The caller's arrays that a hot call reads: bound once, or passed each time."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array, warn_caller
from track_gen._src.core.execution import LaunchContext, RebindAfterCaptureWarning
from track_gen._src.core.execution.cuda import anchor
from track_gen._src.core.execution.job import Job

Array = wp.array[Any]
_Change = tuple["Binding", tuple[Array | None, ...] | None, bool]
_changes: ContextVar[list[_Change] | None] = ContextVar("rebinding", default=None)


class Binding:
    """Arrays that stay in place, and whether a graph has come to rely on that."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.arrays: tuple[Array | None, ...] | None = None
        self.recorded = False

    def replace(self, arrays: Sequence[Array | None]) -> None:
        with Rebinding(self.owner) as changes:
            changes.append((self, self.arrays, self.recorded))
            if _pointers(arrays) != _pointers(self.arrays or ()):
                self.recorded = False
            self.arrays = tuple(arrays)

    def note_capture(self, ctx: LaunchContext, user: object) -> None:
        """Call while `user` records a read of the arrays."""
        self.recorded = self.arrays is not None
        anchor(ctx.stream, user, self.arrays)


class Rebinding:
    """Makes the replacements inside it one change: undone on an error, with one warning at most."""

    def __init__(self, owner: str) -> None:
        self._owner, self._outermost = owner, _changes.get() is None

    def __enter__(self) -> list[_Change]:
        outer = _changes.get()
        self._changes = [] if outer is None else outer
        self._token = _changes.set(self._changes)
        return self._changes

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        _changes.reset(self._token)
        if not self._outermost:
            return
        if error is not None:
            for binding, arrays, recorded in reversed(self._changes):
                binding.arrays, binding.recorded = arrays, recorded
        elif any(recorded and not binding.recorded for binding, _, recorded in self._changes):
            warn_caller(
                f"{self._owner} was bound to other arrays after a graph recorded it, and the graph "
                "still reads the old ones: write into the bound arrays, or record the graph again",
                RebindAfterCaptureWarning,
            )


def _pointers(arrays: Sequence[Array | None]) -> list[int | None]:
    return [None if array is None else array.ptr for array in arrays]


class Inputs(Binding):
    """The binding of a kernel whose first arguments are `size` elements of each of `dtypes`."""

    def __init__(self, owner: str, size: int, device: wp.Device, dtypes: Mapping[str, Any]) -> None:
        super().__init__(owner)
        self._size, self._device, self._dtypes = size, device, dict(dtypes)

    def bind(self, *arrays: Array | None) -> None:
        self._check(arrays)
        self.replace(arrays)

    def bind_if_given(self, *arrays: Array | None) -> None:
        """For constructors, which take all of the inputs or none."""
        if any(array is not None for array in arrays):
            self.bind(*arrays)

    def feed(self, job: Job, ctx: LaunchContext, user: object, *given: Array | None) -> None:
        """Point `job` at the bound arrays or, if there are none, at the `given` ones."""
        arrays = self.arrays
        if arrays is None:
            self._check(given)
            arrays = given
        else:
            for array in given:
                if array is not None:
                    names = ", ".join(self._dtypes)
                    raise ValueError(f"{self.owner} is bound, so call it without {names}")
        for index, array in enumerate(arrays):
            job.set_arg(index, array)
        if ctx.capturing:
            self.note_capture(ctx, user)
            anchor(ctx.stream, arrays)

    def _check(self, arrays: Sequence[Array | None]) -> None:
        named = dict(zip(self._dtypes, arrays, strict=True))
        if missing := [name for name, array in named.items() if array is None]:
            raise ValueError(
                f"{self.owner} needs all of {', '.join(named)}, either bound or passed to each "
                f"call; got no {', '.join(missing)}"
            )
        for name, array in named.items():
            label = f"{self.owner}: {name}"
            check_array(label, array, self._dtypes[name], self._size, self._device)
