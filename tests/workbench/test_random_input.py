"""Whatever is pressed in the real window, it neither crashes nor prints a traceback."""

import collections
from pathlib import Path

import pytest

from tests.io.shapes import bean, table, with_widths
from tests.workbench.monkey import Monkey

pytestmark = pytest.mark.window

AT_ONCE = 5
STARTS = (
    "--preset club --drive --select 0 --show raceline",
    "--preset gates-3d --show checkpoints,probe",
    "--preset club --workspace edit --show raceline",
    "--preset f1tenth --policy autopilot:2 --policy autopilot",
    "--preset drone-arena --workspace edit --show raceline",
    "--preset default --workspace tune",
    "bean.csv --show sdf,probe",
    "--preset maze",  # slow, so that input comes while it generates
    "--preset f1tenth-hall --set half_width=2.4",
)
MONKEY = "__import__('tests.workbench.monkey').workbench.monkey"


@pytest.mark.parametrize("seed", range(10))
def test_random_input(open_window, seed, thorough, tmp_path):
    if seed > 3 and not thorough:
        pytest.skip("the other seeds run with --thorough")
    size = (1000, 640) if seed in (0, 1, 2, 3, 9) else (720, 460)  # cramped, and quicker to draw
    Path("bean.csv").write_text(table(with_widths(bean())))
    errors, done, seen = tmp_path / "stderr", [], collections.Counter()
    options = *STARTS[seed % len(STARTS)].split(), "--num-envs", 4, "--size", "{}x{}".format(*size)
    window = open_window(*options, stderr=errors)
    window.ask(f"{MONKEY}.confine(desk)")
    window.xdotool("windowmove", window.id, 0, 0)
    monkey = Monkey(
        seed,
        window.ask(
            "[p.keys for p in desk.all(object) if getattr(p, 'section', 0) != 0 and p.keys]"
        ),
    )
    try:
        while len(done) < (2000 if thorough else 120):
            if "edit" in options and len(done) % 15 == 0:  # many keys lead out of the workspace
                window.ask("desk.enter('Edit')")
                window.frames()
            if "--policy" in options and len(done) % 15 == 0:
                window.ask("desk.enter('Policy')")
                window.frames()
            places = sorted(window.ask("dict(places)").items())
            places = [(n, p) for n, p in places if 0 <= p.x < size[0] and 0 <= p.y < size[1]]
            places += window.ask(f"{MONKEY}.places_on_the_course(desk)")
            in_dialog = window.ask("desk.dialog is not None")
            for _ in range(AT_ONCE):
                done.append(monkey.input(places, size, in_dialog))
                window.xdotool(*done[-1].split())
            window.catch_up()
            seen.update(
                window.ask(
                    "dict(dialog=desk.dialog is not None, generating=bench.busy,"
                    " driving=desk.drive.run is not None, changed=bench.history.can_undo,"
                    " judged=bool(desk.policies.current),"
                    " edited=any(edited.is_work for edited in bench.document.edited))"
                )
            )
            if len(done) % 50 == 0:
                window.ask(f"{MONKEY}.keep_it_quick(desk)")
            assert "Traceback" not in errors.read_text()
    except (AssertionError, EOFError, OSError) as error:
        listed = "\n".join(f"xdotool {line}" for line in done)
        pytest.fail(
            f"{options}, seed {seed}, after these inputs:\n{listed}\n"
            f"{error!r}, exit status {window.process.poll()}\n{errors.read_text()}",
            pytrace=False,
        )
    finally:
        print(f"seed {seed}: {len(done)} inputs; of {len(done) // AT_ONCE} looks: {dict(seen)}")
    assert seen["changed"], "the input has reached the app"
    assert seen["edited"] or "edit" not in options, "and the editor"
    assert seen["judged"] or "--policy" not in options, "while the policies' outcomes were shown"
