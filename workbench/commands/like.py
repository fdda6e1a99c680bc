"""More like this, in the Stars menu."""

from dataclasses import replace

from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.kit.panel import panel_named
from workbench.model.batches.kin import settings_like
from workbench.model.document.bench import Bench
from workbench.model.document.picks import Scope, picks, stars_of_kind


def more_like(bench: Bench, scope: Scope) -> None:
    """Turns the knobs to relatives of the picked tracks, as one undo step."""
    if (chosen := picks(bench, scope)) is None:
        return
    batch, present = chosen.batch, bench.settings
    try:
        alike = settings_like(batch, chosen.envs, present.config.venue_in_force())
        alike = alike.with_values(num_envs=present.config.num_envs, device=present.config.device)
    except ValueError as refusal:
        bench.tell(str(refusal), is_error=True)
        return
    bench.adopt(replace(alike, seed=present.seed, limits=bench.document.limits_of(alike.kind)))
    bench.select(None)
    bench.tell(f"More like {chosen.words}. The Variation knob sets how far they stray")


def _command(label: str, scope: Scope, keys: str = "") -> Command:
    def run(desk: Desk) -> None:
        more_like(desk.bench, scope)
        desk.viewpoint.frame_batch()
        panel_named(desk, "Knobs").come_forward(desk)

    def enabled(desk: Desk) -> bool:
        bench = desk.bench
        if bench.batch is None or bench.batch.is_gates:
            return False
        return bool(stars_of_kind(bench) if scope == "starred" else picks(bench, scope))

    return Command("Stars", label, run, keys, "like", enabled)


SELECTED = _command("More like this", "selected", "Shift+M")
COMMANDS = (
    SELECTED,
    _command("More like the highlighted", "highlighted"),
    _command("More like the starred", "starred"),
    _command("More like all of these", "all"),
)
