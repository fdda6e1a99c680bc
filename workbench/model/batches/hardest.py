"""The courses that a search found a policy to fail, as a batch."""

import time
from collections.abc import Sequence
from functools import cached_property

from workbench.model.batches.edited import spelt_out
from workbench.model.batches.loaded import Course, LoadedBatch, Sources


class HardestBatch(LoadedBatch):
    def __init__(self, courses: Sequence[Course], device: str) -> None:
        super().__init__(courses, Sources(), device, time.perf_counter())

    @cached_property
    def title(self) -> str:
        return "the search for the hardest"

    def describe(self, env: int) -> list[tuple[str, str]]:
        return [row for row in super().describe(env) if row[0] != "Format"]

    def as_python(self) -> str:
        courses = "".join(f"{spelt_out(course)},\n" for course in self.courses)
        head = "import numpy as np\n\nfrom track_gen import io\n\n"
        return f"{head}{self.settings.kind} = io.batch_of([\n{courses}])\n"
