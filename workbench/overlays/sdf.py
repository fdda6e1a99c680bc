"""The baked distance field, and its error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from track_gen.collision import CollisionChecker
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import size_of, sized
from workbench.model.probing import fields
from workbench.model.words import metres, number
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.overlays.pointing import place_under
from workbench.overlays.texels import Texels
from workbench.theme import em, font
from workbench.view.key import Key, Scale
from workbench.view.layer import Showing
from workbench.view.mesh import bands
from workbench.view.painter import Painter

_MOST_TEXELS = 4e6
_MOST_SAMPLES, _SAMPLES_PER_TEXEL = 6e5, 3


@dataclass(kw_only=True)
class GridKnobs(ScopeKnobs):
    resolution: int | None = fields.resolution_knob(4096)


@dataclass(kw_only=True)
class SdfKnobs(GridKnobs):
    isolines: float | None = sized("Isolines every", "From one to the next.", 0.25, (0.02, 5))
    reach: float | None = sized("Colour range", "The distance at its ends.", 1.0, (0.1, 20))


@dataclass(frozen=True)
class Field:
    """`values` is `[env, y, x]`."""

    values: Floats
    low: Floats
    high: Floats
    sdf: fields.Gauge
    exact: fields.Gauge
    texel: float  # the widest
    grid: str


def _bake(scope: Scope, knobs: GridKnobs) -> Field:
    res = fields.resolution_for(scope.courses, scope.width, knobs.resolution, _MOST_TEXELS)
    sdf, exact = fields.baked(scope.courses, 1, res), CollisionChecker(scope.courses, 1)
    assert sdf.field is not None
    low, high = sdf.field.lo.numpy(), sdf.field.hi.numpy()
    values, texel = sdf.field.distance.numpy().reshape(-1, res, res), (high - low).max() / res
    grid, count = f"{res}² texels of {texel:.3g} m", len(scope)
    gauges = fields.Gauge(sdf, count), fields.Gauge(exact, count)
    return Field(values, low, high, *gauges, float(texel), grid)


class FieldOverlay(Derived[Field]):
    """`reading` is what the two back ends say under the pointer."""

    needs_roads = needs_one_level = True
    texels: Texels

    def __init__(self) -> None:
        super().__init__()
        self.reading: tuple[float, float] | None = None
        self._pointer: tuple[float, float] | None = None

    def erase(self) -> None:
        super().erase()
        self.texels.hide()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        changed = super().follow(showing, desk)
        self.reading, self._pointer = None, desk.pointer
        row = self.scope.row_of(desk.hovered) if self.scope else None
        if self.made and self.scope and row is not None and desk.pointer:
            env, camera = self.scope.chosen[row], desk.viewpoint.camera
            place = place_under(showing, camera, env, desk.pointer, or_floor=True)
            low, high = self.made.low[row], self.made.high[row]
            if place is not None and ((low <= place[:2]) & (place[:2] <= high)).all():
                sdf, exact = self.made.sdf, self.made.exact
                self.reading = sdf.distance_at(row, place), exact.distance_at(row, place)
        return changed

    def _tag(self, painter: Painter, words: str) -> None:
        with font(0.85):
            painter.tag(np.subtract(self._pointer or 0, (0, em(0.6))), words, palette.TEXT)


class Sdf(FieldOverlay):
    name, title, least_ems = "sdf", "Distance field", 1.2
    help = (
        "The baked distance to the nearer border, positive on the road. Point at it for the value."
    )

    def __init__(self) -> None:
        super().__init__()
        self.options, self.texels = Options(SdfKnobs()), Texels("sdf", palette.SIGNED, 1.0)

    def compute(self, scope: Scope, *knobs: Any) -> Field:
        return _bake(scope, knobs[0])

    def draw(self, showing: Showing, scope: Scope, made: Field) -> None:
        reach, isolines = self._sizes(scope)
        self.texels.show(
            showing, scope, (made.values, made.low, made.high), (-reach, reach), isolines
        )

    def explain(self, showing: Showing, scope: Scope, made: Field, painter: Painter) -> Key:
        if self.reading is not None:
            self._tag(painter, f"Baked distance {self.reading[0]:+.4g} m")
        (reach, isolines), is_coarse = self._sizes(scope), made.texel > scope.width / 2
        scale = Scale(number(-reach), palette.SIGNED, f"+{metres(reach)}")
        remark = (
            ": too coarse for this road" if is_coarse else f", isolines every {metres(isolines)}"
        )
        return Key(self.title, scale=scale, remark=made.grid + remark, is_warning=is_coarse)

    def _sizes(self, scope: Scope) -> tuple[float, float]:
        knobs, width = self.options.values, scope.width
        return size_of(knobs, "reach", width), size_of(knobs, "isolines", self.zoom * width)


class SdfError(FieldOverlay):
    name, title = "sdf-error", "Distance field error"
    help = "How far the baked field is from the exact back end, between its texels."

    def __init__(self) -> None:
        super().__init__()
        self.options, self.texels = Options(GridKnobs()), Texels("sdf error", palette.ERRORS, 1.5)
        self.largest = 0.0

    def compute(self, scope: Scope, *knobs: Any) -> Field:
        field = _bake(scope, knobs[0])
        res = field.values.shape[1]
        side = min(_SAMPLES_PER_TEXEL * res, int(np.sqrt(_MOST_SAMPLES / len(scope))))
        side -= side == res  # or every sample is a texel's centre, where there is no error
        shares = (np.stack(np.meshgrid(np.arange(side), np.arange(side)), -1) + 0.5) / side
        # The field is clamped beyond its outermost texels' centres.
        margin = (field.high - field.low) / res / 2
        low, high = field.low + margin, field.high - margin
        points = np.zeros((len(scope), side, side, 3), np.float32)
        points[..., :2] = low[:, None, None] + shares * (high - low)[:, None, None]
        checkers = (
            fields.baked(scope.courses, side**2, res),
            CollisionChecker(scope.courses, side**2),
        )
        sdf, exact = (fields.check(checker, points).distance.numpy() for checker in checkers)
        errors = np.abs(sdf - exact).reshape(-1, side, side)
        return replace(field, values=errors, low=low, high=high)

    def draw(self, showing: Showing, scope: Scope, made: Field) -> None:
        self.largest = float(np.nanmax(made.values))
        self.texels.show(showing, scope, (made.values, made.low, made.high), (0, self.largest or 1))
        batch, lift = scope.batch, showing.grid.offsets[scope.envs, None] + scope.lift(2)
        outer, inner = (
            scope.round_the_lap(batch[border][scope.envs], batch.count[scope.envs]) + lift
            for border in ("outer", "inner")
        )
        kerb = 0.05 * (inner - outer)  # the field hides the road's own
        edges = np.concatenate([outer, inner]), np.concatenate([outer + kerb, inner - kerb])
        self.mesh.show(bands(*edges, palette.ROUTE, np.tile(scope.is_open, 2)))

    def explain(self, showing: Showing, scope: Scope, made: Field, painter: Painter) -> Key:
        if self.reading is not None:
            sdf, exact = self.reading
            self._tag(
                painter, f"Exact distance {exact:+.4g} m, baked off by {abs(sdf - exact):.2g} m"
            )
        scale = Scale("0", palette.ERRORS, f"{self.largest:.2g} m")
        unread = ": coarse, so queries search the borders" * (made.texel > scope.width / 10)
        if scope.is_open.all():
            unread = ": on an open road, queries search the borders"
        return Key(self.title, scale=scale, remark=made.grid + unread)
