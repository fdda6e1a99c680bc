"""Which courses an export or a gallery takes, and starring them."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from track_gen import io
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.batches.stars import Star, StarredBatch, stars_of
from workbench.model.document.bench import Bench
from workbench.model.words import counted

Scope = Literal["selected", "highlighted", "starred", "all"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
MOST_STARS = 10_000


@dataclass(frozen=True)
class Picks:
    scope: Scope
    batch: Batch
    envs: tuple[int, ...]

    @property
    def words(self) -> str:
        """Such as "82 highlighted tracks"."""
        adjective = "" if self.scope == "all" else f"{self.scope} "
        return counted(len(self.envs), adjective + self.batch.noun)

    @property
    def obstacle(self) -> str | None:
        """Why these cannot be written to files."""
        courses = self.batch.courses if isinstance(self.batch, LoadedBatch) else ()
        for course in (courses[env] for env in self.envs) if courses else ():
            if isinstance(course, io.Road) and not course.has_width:
                return f"{course.name} has no width. Give one in the Files panel."
        return None


def picks(bench: Bench, scope: Scope) -> Picks | None:
    """None if there are none. The starred ones may come from any batch."""
    batch = bench.batch
    if batch is None:
        return None
    if scope == "starred":
        stars = stars_of_kind(bench)
        if stars and not (isinstance(batch, StarredBatch) and batch.stars == stars):
            batch = StarredBatch(stars, str(bench.settings.config.device))
        envs = list(range(len(stars)))
    elif scope == "highlighted":
        inside = bench.lens.brushed(batch)
        envs = [] if inside is None else np.flatnonzero(inside).tolist()
    elif scope == "selected":
        envs = [] if bench.selected is None else [bench.selected]
    else:
        envs = list(range(len(batch)))
    return Picks(scope, batch, tuple(envs)) if envs else None


def stars_of_kind(bench: Bench) -> tuple[Star, ...]:
    """Tracks and gate courses cannot share a batch."""
    kind = (bench.batch or bench).settings.kind
    return tuple(star for star in bench.document.stars if star.kind == kind)


def is_starred(bench: Bench, env: int | None) -> bool:
    if bench.batch is None or env is None or not bench.document.stars:
        return False
    mark = bench.batch.fingerprints[env]
    return any(star.fingerprint == mark for star in bench.document.stars)


def toggle_star(bench: Bench) -> None:
    """Of the selected course."""
    if bench.batch is not None and bench.selected is not None and is_starred(bench, bench.selected):
        unstar(bench, bench.batch.fingerprints[bench.selected])
    else:
        add_stars(bench, "selected")


def add_stars(bench: Bench, scope: Scope) -> None:
    """As one undo step."""
    if (chosen := picks(bench, scope)) is None:
        return
    stars = {star.fingerprint: star for star in bench.document.stars}
    if len(stars) + len(chosen.envs) > MOST_STARS:
        problem = f"A project holds {MOST_STARS:,} stars, which {chosen.words} would exceed."
        bench.tell(problem, is_error=True)
    elif chosen.obstacle:
        bench.tell(chosen.obstacle, is_error=True)
    else:
        prefix = bench.preset or bench.settings.config.generator
        names = {star.name for star in stars.values()}
        for star in stars_of(chosen.batch, chosen.envs, prefix):
            if star.fingerprint not in stars:
                name, number = star.name, 1
                while name in names:  # the same seed under other knobs
                    name = f"{star.name}-v{(number := number + 1)}"
                names.add(name)
                stars[star.fingerprint] = replace(star, name=name)
        _set_stars(bench, tuple(stars.values()))
        bench.tell(f"Starred. The collection has {len(stars):,}")


def unstar(bench: Bench, fingerprint: str) -> None:
    _set_stars(bench, tuple(s for s in bench.document.stars if s.fingerprint != fingerprint))


def rename_star(bench: Bench, fingerprint: str, name: str) -> None:
    """Exports name their files so."""
    if name := name.strip()[:60]:
        stars = bench.document.stars
        _set_stars(
            bench,
            tuple(replace(s, name=name) if s.fingerprint == fingerprint else s for s in stars),
        )


def show_stars(bench: Bench) -> None:
    if (chosen := picks(bench, "starred")) is not None:
        bench.show_given(chosen.batch)


def return_to(bench: Bench, star: Star) -> None:
    """Sets the knobs and the seed to those that made it, and selects it."""
    if star.settings is not None:
        bench.edit(bench.document.with_settings(bench.document.timed(star.settings)))
        bench.select_on_arrival(star.env)


def _set_stars(bench: Bench, stars: tuple[Star, ...]) -> None:
    document = replace(bench.document, stars=stars)
    if isinstance(document.shown, StarredBatch):
        left = [star for star in stars if star.kind == document.kind]
        device = str(bench.settings.config.device)
        document = replace(document, shown=StarredBatch(left, device) if left else None)
    bench.edit(document)
