"""Everything that the app is made of. A new layer, overlay, tool, panel or command goes here."""

from workbench.commands import (
    compare,
    drive,
    edit,
    export,
    helping,
    like,
    playback,
    policy,
    project,
    shaping,
    stars,
    tracks,
    venue,
    view,
)
from workbench.editor.tool import Shaping
from workbench.model.driving.autopilot import Autopilot
from workbench.model.driving.lines import Limits
from workbench.model.driving.vehicles import CarDriver, DroneDriver
from workbench.model.knobs.editing import Options
from workbench.model.probing.solids import Solids
from workbench.overlays.camera import LiveCamera
from workbench.overlays.checkpoints import Checkpoints
from workbench.overlays.frames import Frames
from workbench.overlays.ground import Ground
from workbench.overlays.heightfield import Heightfield
from workbench.overlays.landmarks import LandmarksInView
from workbench.overlays.probe import Probe
from workbench.overlays.profiles import Curvature, LapCursor, Speed
from workbench.overlays.props import Props
from workbench.overlays.racing_line import RacingLine
from workbench.overlays.sdf import Sdf, SdfError
from workbench.overlays.sensors import LidarRays
from workbench.overlays.skins import Skins
from workbench.overlays.stages import Stages
from workbench.panels.autotune import AutoTunePanel
from workbench.panels.batch import BatchPanel
from workbench.panels.camera import SHOW_CAMERA, CameraPanel, LookPanel
from workbench.panels.compare import ComparePanel
from workbench.panels.contact_lab import FIRE, ContactLabPanel
from workbench.panels.drive import DrivePanel
from workbench.panels.edited import EditedPanel
from workbench.panels.editor import EditorPanel, WholeCoursePanel
from workbench.panels.files import FilesPanel
from workbench.panels.knobs import FIND, KnobsPanel
from workbench.panels.lap import LapPanel
from workbench.panels.metrics import MetricsPanel
from workbench.panels.outcomes import OutcomesPanel
from workbench.panels.overlays import OverlaysPanel
from workbench.panels.policy import PolicyPanel
from workbench.panels.profile import ProfilePanel
from workbench.panels.racing import RacingPanel
from workbench.panels.selection import SelectionPanel
from workbench.panels.standings import StandingsPanel
from workbench.panels.starred import StarredPanel
from workbench.panels.sweep import SweepPanel
from workbench.panels.timeline import TimelinePanel
from workbench.panels.venue import VenuePanel
from workbench.panels.weaknesses import WeaknessesPanel
from workbench.project.session import Session
from workbench.tools.contact_lab import ContactLab
from workbench.tools.contesting import Contesting
from workbench.tools.driving import Driving
from workbench.tools.filing import Filing
from workbench.tools.navigation import Navigation
from workbench.tools.playback import Playback
from workbench.tools.replaying import Replaying
from workbench.tools.slice import Slice
from workbench.tools.solid_probe import SolidProbe
from workbench.tools.solids import SolidScene
from workbench.tools.studying import Studying
from workbench.tools.venue import VenueTool
from workbench.view.backdrop import BackdropLayer
from workbench.view.bodies import Bodies
from workbench.view.failures import Failures
from workbench.view.flight_line import FlightLine
from workbench.view.gates import Gates
from workbench.view.keys import Keys
from workbench.view.lab_rig import LabRig
from workbench.view.legend import Legend
from workbench.view.moving_gates import MovingGates
from workbench.view.obstacles import Obstacles
from workbench.view.outcomes import OutcomeMarks
from workbench.view.pinned import Pinned
from workbench.view.points import Points
from workbench.view.readings import Readings
from workbench.view.roads import Roads
from workbench.view.rules import Rules
from workbench.view.stars import Stars
from workbench.view.tiles import Tiles
from workbench.view.venue import VenueWalls


def make_parts() -> list[object]:
    """A part's base classes say what it is, and it may be several things at once."""
    solids, racing_line, camera = Solids(), RacingLine(), LiveCamera()
    limits, cursor, probe = Options(Limits()), LapCursor(), Probe()
    return [
        # Layers and overlays: later ones annotate over earlier ones.
        Tiles(),
        BackdropLayer(),
        VenueWalls(),
        Skins(camera.monitor.look),
        Roads(),
        Gates(),
        FlightLine(),
        Obstacles(),
        Pinned(),
        Points(),
        Rules(),
        Failures(),
        Stars(),
        OutcomeMarks(),
        racing_line,
        Sdf(),
        SdfError(),
        Heightfield(),
        Ground(),
        Props(),
        Curvature(cursor),
        Speed(cursor, limits),
        Checkpoints(),
        Frames(probe),
        probe,
        Stages(),
        ProfilePanel(),
        SolidScene(solids),
        Slice(solids),
        SolidProbe(solids),
        MovingGates(),
        LidarRays(),
        LandmarksInView(),
        Bodies(),
        LabRig(),
        camera,
        VenueTool(),
        Keys(),
        Shaping(),
        Legend(),
        Readings(),
        # Tools: earlier ones get the mouse first.
        Session(),
        Contesting(),
        Navigation(),
        Studying(),
        Replaying(),
        Driving(),
        Playback(),
        ContactLab(solids),
        Filing(),
        # Drivers: the first that fits is the default.
        Autopilot(limits),
        CarDriver(),
        DroneDriver(),
        # Panels
        KnobsPanel(),
        EditorPanel(),
        BatchPanel(),
        WholeCoursePanel(),
        EditedPanel(),
        VenuePanel(),
        LookPanel(),
        CameraPanel(),
        DrivePanel(),
        PolicyPanel(),
        OutcomesPanel(),
        SelectionPanel(),
        StandingsPanel(),
        StarredPanel(),
        FilesPanel(),
        OverlaysPanel(),
        WeaknessesPanel(),
        MetricsPanel(),
        ComparePanel(),
        SweepPanel(),
        AutoTunePanel(),
        TimelinePanel(),
        LapPanel(cursor),
        RacingPanel(racing_line),
        ContactLabPanel(),
        # Commands: menus and their items come in this order.
        *project.COMMANDS,
        *tracks.COMMANDS,
        *venue.COMMANDS,
        *export.COMMANDS,
        project.QUIT,
        *edit.COMMANDS,
        FIND,
        *shaping.COMMANDS,
        *stars.COMMANDS,
        *like.COMMANDS,
        *compare.COMMANDS,
        *view.COMMANDS,
        SHOW_CAMERA,
        *view.ENTER,
        *drive.COMMANDS,
        *policy.COMMANDS,
        FIRE,
        *playback.COMMANDS,
        *helping.COMMANDS,
    ]
