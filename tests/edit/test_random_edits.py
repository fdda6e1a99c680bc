"""Chains of random edits, held against shapely."""

import json
from collections import Counter

import numpy as np

from benchmarks.drivability import fault_of
from tests.edit.courses import every_kind
from tests.edit.oracle import crossings, gate_faults, road_faults
from track_gen import edit, io
from track_gen.edit import Edit

CHAIN = 12
ROAD_FIELDS = "center", "left", "right", "half_width"
WHOLE = "shift", "turn", "mirror", "scale"


def rows(road, points=slice(None)):
    """The bytes of each cross-section, whichever way it is driven."""
    center, left, right, half = (getattr(road, name)[points] for name in ROAD_FIELDS)
    sections = zip(center, left, right, half, strict=True)
    return {(c.tobytes(), frozenset([a.tobytes(), b.tobytes()]), h) for c, a, b, h in sections}


def within(road, start, end):
    return (road.arclen[:-1] - start) % road.length <= (end - start) % road.length


def any_edit(course, rng):
    at, size, boxes = rng.uniform(0, course.length), course.length / 25, len(course.obstacles)
    width = course.width if isinstance(course, io.Road) else course.min_width
    here = course.points[rng.integers(len(course.points)), :2] + rng.normal(0, width / 2, 2)
    return [
        Edit("reverse"),
        Edit("move_start", at=at),
        Edit("mirror", angle=rng.choice([0, np.pi / 2])),
        Edit("turn", angle=rng.normal(0, 0.1)),
        Edit("shift", by=rng.normal(0, size / 10, 2)),
        Edit("scale", factor=rng.uniform(0.85, 1.15), widths=bool(rng.integers(2))),
        Edit("add_obstacle", position=here, size=width * rng.uniform(0.1, 1.2, 3), yaw=at),
        *[Edit("move_obstacle", index=boxes - 1, to=here)] * bool(boxes),
        *[Edit("remove_obstacle", index=0)] * bool(boxes),
    ]


def road_edit(road, rng):
    at, lap = rng.uniform(0, road.length), road.length
    reach, here = lap * rng.uniform(0.03, 0.25), edit.measure(road, at)
    to = here.position[:2] + rng.normal(0, reach * rng.choice([0.05, 0.15, 0.4]), 2)
    change, edits = np.exp(rng.normal(0, 0.35)), [Edit("drag", at=at, to=to, reach=reach)] * 8
    if corners := edit.corners(road):
        corner = corners[rng.integers(len(corners))]
        edits += [Edit("set_radius", at=corner.apex, radius=corner.radius * change)] * 2
    if straights := edit.straights(road):
        line = straights[rng.integers(len(straights))]
        middle = line.start + line.length / 2
        edits += [Edit("set_straight", at=middle, length=line.length * change)] * 2
    return [
        *edits,
        Edit("set_width", at=at, width=here.width * change, reach=reach),
        Edit("set_height", at=at, height=here.position[2] + rng.normal(0, reach / 8), reach=reach),
        Edit("reroll", seed=int(rng.integers(1000))),
    ]


def gate_edit(course, rng):
    n = len(course.position)
    index, leg = int(rng.integers(n)), course.length / n
    to = course.position[index] + rng.normal(0, leg, 3) * [0.4, 0.4, 0.05]
    return [
        *[Edit("move_gate", index=index, to=to)] * 3,
        Edit("turn_gate", index=index, yaw=rng.uniform(-4, 4), pitch=rng.uniform(-1, 1)),
        Edit("resize_gate", index=index, opening=course.min_width * rng.uniform(0.6, 2.5)),
        Edit("add_gate", index=index, position=to if rng.random() < 0.5 else None),
        Edit("remove_gate", index=index),
        Edit("reorder_gate", index=index, to=int(rng.integers(n))),
    ]


def judge(course, limits):
    """Valid means drivable, and each problem is where something is wrong."""
    is_road = isinstance(course, io.Road)
    faults = road_faults if is_road else gate_faults
    if course.valid:
        assert not len(faults(course, limits, 1e-3))
        if is_road and limits.clearance >= 0.9:
            assert fault_of(io.batch_of([course]), 0) is None
        return
    found, near = faults(course, limits, -1e-3), 1.5 * course.width if is_road else 1e-6
    places = np.array([problem.position for problem in course.problems]) - course.offset
    assert np.allclose(places, course.points[[problem.index for problem in course.problems], :2])
    for place, problem in zip(places, course.problems, strict=True):
        assert np.linalg.norm(found - place, axis=1).min(initial=np.inf) < near, str(problem)
    if is_road and len(met := crossings(course)):
        assert np.linalg.norm(met[:, None] - places, axis=2).min() < 3 * course.width


def keeps_its_bits(before, step, after):
    old, new = before.course, after.course
    if step.name not in WHOLE:
        for stretch, moved in zip(before.locked, after.locked, strict=True):
            assert rows(old, within(old, *stretch)) == rows(new, within(new, *moved))
    if "reach" in step.arguments:
        at, reach = step.arguments["at"], step.arguments["reach"]
        assert rows(old, ~within(old, at - reach, at + reach)) <= rows(new)


def run_chain(first, rng, tally, kind):
    draft, is_road = first, isinstance(first.course, io.Road)
    if is_road and rng.random() < 0.7:
        start, share = rng.uniform(0, first.course.length), rng.uniform(0.05, 0.3)
        draft = draft.then(Edit("lock", start=start, end=start + share * first.course.length))
    for _ in range(CHAIN):
        choices = any_edit if rng.random() < 0.2 else road_edit if is_road else gate_edit
        step = rng.choice(np.array(choices(draft.course, rng), object))
        try:
            after = draft.then(step)
        except edit.EditError:
            tally["refused"] += 1
            continue
        judge(after.course, after.limits)
        if is_road:
            keeps_its_bits(draft, step, after)
        tally.update(["made", *["valid"] * after.course.valid])
        for key in ("from valid", step.name, kind) * draft.course.valid:
            tally.update([(key, "made"), *[(key, "valid")] * after.course.valid])
        if len(after.course.problems) <= len(draft.course.problems) or rng.random() < 0.25:
            draft = after  # otherwise it is undone
    return draft


def test_every_result_is_drivable_or_marked_where_it_is_not(thorough):
    kinds, tally, chain = list(every_kind().items()), Counter(), 0
    while tally["made"] < (10_000 if thorough else 300):
        rng, (kind, drafts) = np.random.default_rng(chain), kinds[chain % len(kinds)]
        run_chain(drafts[rng.integers(len(drafts))], rng, tally, kind)
        chain += 1
    print(*sorted(tally.items(), key=str), sep="\n")
    assert 0.4 < tally["valid"] / tally["made"] < 0.9  # so the oracle had both kinds to tell apart
    assert tally["drag", "valid"] > 0.6 * tally["drag", "made"]
    assert tally["refused"] < 0.3 * tally["made"]


def test_scripts_and_records_give_the_same_bits():
    for seed, (kind, drafts) in enumerate(every_kind().items()):
        if kind not in ("pillars", "fssim file", "under a ceiling"):
            continue
        last = run_chain(drafts[0], np.random.default_rng(seed), Counter(), kind)
        last = last.then(Edit("set_limits", min_gap=0.1), Edit("reverse"))
        record = json.loads(json.dumps(last.as_record()))
        reopened, names = edit.Draft.from_record(record, last.course), {"track": drafts[0].course}
        assert vars(reopened) == vars(last)
        exec(reopened.as_python("track"), names)
        for again in names["track"], drafts[0].then(*reopened.edits).course:
            assert again.problems == last.course.problems
            for name in "points", "obstacles", "left", "right", "half_width", "forward":
                assert np.array_equal(getattr(again, name, 0), getattr(last.course, name, 0))
