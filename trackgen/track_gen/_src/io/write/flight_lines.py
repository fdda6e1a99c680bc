"""Racing lines through gates, as a trajectory in time."""

from dataclasses import replace

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.results import GateSequence
from track_gen._src.core.version import __version__
from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import GateCourse
from track_gen._src.io.text.spelling import rows_text
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.raceline.flight.solver import FlightLineSolver

LIMIT_NAMES = tuple(DroneLimits.declared())
_HEADER = "t_s; s_m; x_m; y_m; z_m; vx_mps; vy_mps; vz_mps; ax_mps2; ay_mps2; az_mps2; last_gate"


def flown(course: GateCourse, options: ExportOptions) -> tuple[FlightLine, DroneLimits]:
    """A valid line in a batch of one, and its limits. A margin that nobody asked for gives way."""
    given = {name: value for name in LIMIT_NAMES if (value := getattr(options, name)) is not None}
    if not (opening := course.min_width) > 0:
        raise Fault("the gates have no size, so there is no racing line")
    gates = batch_of([replace(course, problems=(), _rows=None)])
    assert isinstance(gates, GateSequence)
    limits, thickness = {"margin": opening / 4} | given, options.frame_thickness or None
    solver = FlightLineSolver(gates, limits, thickness=thickness)
    line = solver.result
    for share in () if "margin" in given else (0.75, 0.5, 0.25):
        if not line.valid.numpy()[0]:
            solver.limits.margin = share * opening / 4
            solver.solve()
    if not line.count.numpy()[0]:
        raise Fault("found no racing line through these gates")
    if not line.valid.numpy()[0]:
        at = line.center.numpy()[line.fail_index.numpy()[0]]
        gate = np.linalg.norm(course.position - at, axis=1).argmin()
        x, y, z = at + course.shift
        raise Fault(
            f"no racing line: near gate {gate}, at ({x:z.2f}, {y:z.2f}, {z:z.2f}), "
            f"there is no room for margin={solver.limits.margin:g}"
        )
    return line, solver.limits


def trajectory(course: GateCourse, options: ExportOptions) -> bytes:
    line, _ = flown(course, options)
    velocity = line.tangent.numpy() * line.speed.numpy()[:, None]
    columns = line.time.numpy(), line.arclen.numpy(), line.center.numpy() + course.shift, velocity
    rows = np.column_stack([*columns, line.acceleration.numpy(), line.last_gate.numpy()])
    closing = [line.lap_time.numpy()[0], line.length.numpy()[0], *rows[0, 2:]]
    body = rows_text(np.vstack([rows[: line.count.numpy()[0]], closing]), ";", 6)
    body = body.replace(".000000\n", "\n")  # the last column is a whole number
    return f"# TrackGen {__version__}\n# {_HEADER}\n{body}".encode()
