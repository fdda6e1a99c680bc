"""What the built-in components share."""

import math
from typing import Any, Generic, TypeVar

from track_gen._src.core.checks import check_count, warn_caller
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.shared.rows import STATUS
from track_gen._src.runtime.shared.utility import Utility, check_positive

U = TypeVar("U", bound=Utility[Any])


class Adapter(Component, Generic[U]):
    """A component that drives one utility."""

    optional: tuple[type, ...] = STATUS
    topology = "any"  # its utility refuses what it cannot take
    utility: U = None  # type: ignore[assignment]
    """The utility, once attached."""

    def _wrap(self, utility: U) -> None:
        self.utility, self.result = utility, utility.result

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


class GridAdvice:
    """Warns of a grid that will be too coarse for the largest courses to come."""

    def __init__(self, size_hi: float | str | None, reference_resolution: int) -> None:
        self._size_hi = size_hi if size_hi in (None, "auto") else check_positive("size_hi", size_hi)
        self._reference = check_count("reference_resolution", reference_resolution)

    def warn(self, owner: str, argument: str, resolution: int, cc: ComponentContext) -> None:
        size = cc.bounds.get("size_hi") if isinstance(self._size_hi, str) else self._size_hi
        if size is not None and resolution < (enough := math.ceil(self._reference * size)):
            warn_caller(
                f"{owner!r}: {argument}={resolution} is coarse for courses up to size_hi={size:g}. "
                f"Use {argument}={enough}, or pass size_hi=None to accept it",
                UserWarning,
            )
