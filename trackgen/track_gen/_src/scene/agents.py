"""Several agents in each world of a scene: their bodies, and the scene as each of them finds it."""

import copy
from typing import Self

import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.scene.geoms.geom import Geom, place_body
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import Body, GeomData, SceneData

MOST_AGENTS = 32  # a bit for each fits in a word


@wp.func
def clear_bodies(bodies: GeomData, world: int, agents: int, present: wp.array[int]) -> None:
    """Make room for those that are `present`. Then show each, and fit the tree's branches."""
    count = int(0)
    for row in range(world * agents, (world + 1) * agents):
        count += present[row]
    bodies.first[world] = world * agents
    bodies.count[world] = count


@wp.func
def show_body(
    bodies: GeomData,
    world: int,
    leaf: int,
    agent: int,
    centre: wp.vec3,
    axes: wp.mat33,
    size: wp.vec3,
) -> None:
    body = Body()
    body.element = agent
    body.position = centre
    body.rotation = axes
    body.size = size
    place_body(bodies, world, leaf, body)


class AgentBodies(Geom):
    """Element `a` of each world is the body of its agent `a`. Their owner poses them."""

    def __init__(self, kind: int, agents: int) -> None:
        super().__init__("agents")
        self._kind, self.agents = kind, agents  # type: ignore[misc]

    def _allocate(self, num_scenes: int, device: wp.Device) -> GeomData:
        data = self._new_data(num_scenes, num_scenes * self.agents, device)
        data.tree.zero_()  # a saved state holds all of it
        data.bodies.zero_()
        return data


class SharedScene(WarpScene):
    """`worlds` with an index for each agent, who finds the others' bodies and not its own."""

    def __init__(self, worlds: WarpScene, bodies: AgentBodies) -> None:
        self.worlds, self.bodies = worlds.add(bodies), bodies
        self._table = table = copy.copy(worlds._table)
        table.num_scenes, table.jobs = worlds.num_scenes * bodies.agents, {}
        table.data = filled(
            SceneData,
            geoms=worlds.data.geoms,
            count=worlds.data.count,
            num_scenes=table.num_scenes,
            agents=bodies.agents,
            bodies=bodies.index,
        )

    def add(self, geom: Geom) -> Self:
        self.worlds.add(geom)
        return self


def agents_in(scene: WarpScene | None) -> int:
    """How many share each world."""
    return scene.bodies.agents if isinstance(scene, SharedScene) else 1


def without_agents(scene: WarpScene, geoms: int) -> int:
    """Of a selection. Agents move, so they are no solids to each other."""
    return geoms & ~(1 << scene.bodies.index) if isinstance(scene, SharedScene) else geoms
