"""What the spy's window is made of: all that the workbench draws, and nothing that generates."""

from collections.abc import Callable

from workbench._spy import panels
from workbench._spy.curriculum import CurriculumPanel
from workbench._spy.entities import Entities, Props
from workbench._spy.glimpse import Glimpse
from workbench._spy.scenes import Scenes
from workbench._spy.tools import Listening, Spectating
from workbench.commands import export, helping, project, view
from workbench.overlays.camera import LiveCamera
from workbench.panels.camera import SHOW_CAMERA, CameraPanel, LookPanel
from workbench.panels.lap import LapPanel
from workbench.panels.overlays import OverlaysPanel
from workbench.panels.racing import RacingPanel
from workbench.panels.selection import SelectionPanel
from workbench.panels.standings import StandingsPanel
from workbench.parts import make_parts
from workbench.tools.navigation import Navigation
from workbench.view.layer import Layer

_SHARED = (
    Layer,
    Navigation,
    OverlaysPanel,
    SelectionPanel,
    StandingsPanel,
    LapPanel,
    RacingPanel,
    CameraPanel,
    LookPanel,
)


def spy_parts(receive: Callable[[], Glimpse | None], first: Glimpse) -> list[object]:
    idle = (LiveCamera, CameraPanel, LookPanel) if first.meshes else ()  # it has no course to see
    return [
        *([Scenes(first.meshes, first.two_sided)] if first.meshes else []),
        *([Entities()] if first.entities else []),
        *(
            [Props(looks_into_scenes=bool(first.meshes) and not first.two_sided)]
            if first.props
            else []
        ),
        *(
            part
            for part in make_parts()
            if isinstance(part, _SHARED) and not isinstance(part, idle)
        ),
        Listening(receive),
        Spectating(),
        panels.AgentPanel(),
        *([panels.CamerasPanel()] if first.images else []),
        *([CurriculumPanel()] if first.curriculum else []),
        export.SCREENSHOT,
        project.QUIT,
        panels.PAUSE,
        panels.FOLLOW,
        panels.SHOW_ALL,
        *(command for command in view.COMMANDS if command is not view.SHOW_ALL),
        *([] if idle else [SHOW_CAMERA]),
        *helping.COMMANDS,
    ]
