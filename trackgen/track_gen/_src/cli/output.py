"""Results go to standard output, and progress to standard error."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from tqdm import tqdm


@contextmanager
def progress_bar(label: str, unit: str = "") -> Iterator[Callable[[int, int], None]]:
    """Gives `report(done, total)`. The bar shows on a terminal, once the work proves long."""
    with tqdm(desc=label, unit=f" {unit}", delay=0.5, leave=False, disable=None) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report


def print_json(data: object) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_plain(data), indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows under a header in aligned columns, with numbers to the right."""
    rows = list(rows)
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(not isinstance(row[i], str) for row in rows) for i in range(len(header))]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())


def _cell(value: object) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    return "-" if math.isnan(value) else format(value, ".0f" if math.fabs(value) >= 1e4 else ".4g")


def _plain(data: object) -> object:
    if isinstance(data, np.ndarray | np.generic):
        return _plain(data.tolist())
    if isinstance(data, Mapping):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
