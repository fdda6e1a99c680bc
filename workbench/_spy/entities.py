"""What the user has added to the spied env: scenery, and a scenario's entities."""

from typing import Any

from workbench import palette
from workbench._spy.panels import feed_of
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.view.facets import facets
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, joined
from workbench.view.models import Models, Placed, shifted
from workbench.view.painter import Painter

_MOST_FACES = 1_500_000  # of one geom, over all envs


class Entities(Layer):
    """Those of an env whose new course is not yet on screen wait for it."""

    def __init__(self) -> None:
        self.mesh = Mesh("entities")
        self._drawn: object = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        feed = feed_of(desk)
        if feed.glimpse is None or self._drawn == (state := (feed.glimpse.time, showing.grid)):
            return False
        self._drawn = state
        shapes = [
            facets(floats(vertices + showing.grid.offsets[env]), faces, palette.OBSTACLE, 0.0)
            for env, solids in enumerate(feed.glimpse.entities)
            for vertices, faces in solids
            if len(faces) and not feed.moved_on[env]
        ]
        self.mesh.show(joined(shapes) if shapes else None)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        painter.keys.append(Key("Scene", [(palette.OBSTACLE, "your shapes")]))


class Props(Layer):
    """Meshes, in their own looks. Each geom is drawn again only when it has moved."""

    def __init__(self, *, looks_into_scenes: bool) -> None:
        self.geoms: dict[str, Models] = {}
        self._looks_into_scenes = looks_into_scenes
        self._drawn: dict[str, object] = {}
        self._seen: object = None
        self._thinned: set[str] = set()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        feed, has_changed = feed_of(desk), False
        if feed.glimpse is None or self._seen == (seen := (feed.glimpse.time, showing)):
            return False
        self._seen = seen
        for name, by_env in feed.glimpse.props.items():
            envs = [env for env in range(len(by_env)) if not feed.moved_on[env]]
            faces = sum(_faces(feed.models[key]) for env in envs for key, _ in by_env[env])
            self._thinned.discard(name)
            if faces > _MOST_FACES:
                self._thinned.add(name)
                envs = [env for env in envs if env == (showing.selected or 0)]
            offsets = showing.grid.offsets
            poses = [
                (key, shifted(offsets[env]) @ pose) for env in envs for key, pose in by_env[env]
            ]
            if self._drawn.get(name) != (state := [(key, pose.tobytes()) for key, pose in poses]):
                self._drawn[name], has_changed = state, True
                if name not in self.geoms:
                    is_room = self._looks_into_scenes and name == "scene"
                    self.geoms[name] = Models(f"props of {name}", two_sided=not is_room)
                self.geoms[name].show([Placed(feed.models[key], pose) for key, pose in poses])
        return has_changed

    def annotate(self, showing: Showing, painter: Painter) -> None:
        for name in sorted(self._thinned):
            painter.keys.append(Key(name, remark="is large, so only the followed env shows it"))


def _faces(model: Any) -> int:
    return sum(len(mesh.faces) for part in model.parts for mesh in part.meshes)
