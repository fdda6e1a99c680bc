"""Objects whose public attributes are set once."""

from typing import ClassVar

import warp as wp


class Fixed:
    _assignable: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: object) -> None:
        """Kernels were given the first value, and would silently go on with it."""
        if name[0] != "_" and name not in self._assignable:
            if (present := vars(self).get(name, value)) is not value:
                array = isinstance(present, wp.array)
                advice = "write into it with assign()" if array else "build another"
                raise AttributeError(f"{name} is fixed in a {type(self).__name__}: {advice}")
        super().__setattr__(name, value)
