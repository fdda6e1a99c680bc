"""The Policy workspace. Each policy's process costs seconds, so the tests are tours."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.workbench.harness import PATIENCE
from tests.workbench.test_commands import Menus
from track_gen import io, policy, tuning
from track_gen.edit import Edit
from track_gen.settings import preset
from workbench import launch
from workbench.model.document.picks import picks
from workbench.model.policy import process, stamps
from workbench.model.policy.policies import NO_POLICY
from workbench.model.policy.wording import finish_rate
from workbench.model.study import autotune, sweeping
from workbench.project import storage
from workbench.project.autosave import Autosave
from workbench.project.session import Session
from workbench.project.state import capture

DRIVER = """
import ctypes, os, re, sys
from pathlib import Path
import numpy as np

with open("marker", "a") as marker:
    marker.write(f"{os.getpid()} ")
print("a policy may print")
SPEED = float(np.load("weights.npy"))

def act(seen):
    if os.path.exists("mischief"):
        exec(Path("mischief").read_text())
    steer = np.arctan(0.66 * seen[:, 11] / (seen[:, 10] ** 2 + seen[:, 11] ** 2)) / 0.42
    return np.column_stack([steer, 0.3 * (SPEED - seen[:, 0])]).clip(-1, 1)
"""
CAREFUL, RASH, RECKLESS = 5.0, 6.0, 15.0


@pytest.fixture(autouse=True)
def driver(own_folders, monkeypatch):
    monkeypatch.setattr(stamps, "QUIET_SECONDS", 0.05)
    Path("pilot.py").write_text(DRIVER)
    np.save("weights.npy", RASH)


def until(app, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
        app.frames()


def settle(app):
    app.bench.wait()
    app.frames()
    until(app, lambda: not app.desk.policies.is_busy)
    app.settle()


def started():
    """The processes that have imported the policy."""
    return list(map(int, Path("marker").read_text().split())) if Path("marker").exists() else []


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_policy_follows_the_batch_and_its_failures_replay(make_app):
    app = make_app("f1tenth", num_envs=6)
    desk, bench, policies, menus = app.desk, app.bench, app.desk.policies, Menus(app)
    desk.enter("Policy")
    desk.viewpoint.frame_batch()
    app.turn_to("Policies")
    app.enter("policy/0/name", "pilot:act")
    settle(app)
    assert os.getpid() not in started()
    results, expected = policies.current[0], policy.evaluate("pilot:act", bench.settings)
    np.testing.assert_array_equal(results.evaluation.lap_time, expected.lap_time)
    np.testing.assert_array_equal(bench.batch.metrics["finished"], expected.finished)
    assert 0 < expected.finish_rate < 1
    assert results.explanation.failures == (~expected.finished).sum()

    def reading_order():
        x, y, _ = bench.grid.centres.T
        return np.lexsort((x, -y)).tolist()

    def merit(env):
        return expected.courses[env].progress, expected.courses[env].pace or 0

    assert reading_order() == sorted(range(6), key=merit)
    app.click("policy/sort")
    assert reading_order() == list(range(6))

    env = max(np.flatnonzero(~expected.finished), key=merit)
    crash = expected.courses[env]
    app.point_at(env, crash.position)
    for is_down in (True, False):
        app.io.add_mouse_button_event(0, is_down)
        app.frames()
    until(app, lambda: app.timeline.recording is not None)
    assert bench.selected == env
    assert app.timeline.time == pytest.approx(max(crash.time - 4, 0), abs=0.1)
    app.timeline.set_speed(10)
    until(app, lambda: not app.timeline.playing)
    np.testing.assert_allclose(app.timeline.body_on(env)["position"], crash.position, atol=1e-4)
    assert app.timeline.body_on(env)["speed"] == pytest.approx(crash.speed)
    app.settle()
    cell, pixel = (
        bench.grid.centres[env],
        app.camera.project(crash.position + bench.grid.offsets[env]),
    )
    assert app.camera.viewport.holds(pixel)
    policies.worst_first = True
    app.settle()
    assert (bench.grid.centres[env] != cell).any()
    now = app.camera.project(crash.position + bench.grid.offsets[env])
    np.testing.assert_allclose(now, pixel, atol=1, err_msg="the camera stays with its track")

    assert not app.timeline.recording.events("lap")
    menus.click("Watch the policy drive")
    settle(app)
    assert len(app.timeline.recording.events("lap")) == expected.finished.sum() > 0
    bench.select(None)
    menus.sets("Replay the next failure", lambda: bench.selected, expected.finished.argmin())

    for width in (1.2, 1.3, 1.4):  # as under a drag
        bench.set("half_width", width)
        bench.wait()
        app.frames()
    settle(app)
    expected = policy.evaluate("pilot:act", bench.settings)
    np.testing.assert_array_equal(policies.current[0].evaluation.progress, expected.progress)

    bench.select(0)
    desk.enter("Edit")
    desk.editor.apply(Edit("reverse"))
    desk.editor.wait()
    settle(app)
    (edited,) = policy.evaluate("pilot:act", [desk.editor.edited.course]).courses
    assert policies.current[0].evaluation.courses[0].position == edited.position
    assert len(set(started()) - {os.getpid()}) == 1, "one process has served all of that"


def test_it_reloads_but_not_from_a_half_written_file(make_app):
    app = make_app("f1tenth", num_envs=1)
    policies = app.desk.policies
    np.save("weights.npy", RECKLESS)
    policies.choose(0, "pilot:act")
    settle(app)
    (contender,), before = policies.contenders, policies.current[0]
    assert before.failed.all()

    np.save("next.npy", CAREFUL)
    whole = Path("next.npy").read_bytes()
    Path("weights.npy").write_bytes(whole[:-4])
    until(app, lambda: contender.reload_problem)
    assert policies.current[0] is before
    app.bench.reroll()
    settle(app)
    assert policies.current[0].failed.all(), "the version before goes on driving"

    policies.replay(0)
    until(app, lambda: app.timeline.recording is not None)
    Path("weights.npy").write_bytes(whole)
    until(app, lambda: contender.version)
    assert app.timeline.recording is None, "that crash was the old version's"
    assert not policies.current[0].failed.any()
    assert contender.reload_problem is None
    until(app, lambda: [is_running(pid) for pid in started()] == [False, False, True])


def test_the_finish_rate_is_rounded_but_never_to_all_or_none():
    rates = {(11, 16): "69%", (999, 1000): "99%", (1, 1000): "1%", (4, 4): "100%", (0, 4): "0%"}
    assert {counts: finish_rate(*counts) for counts in rates} == rates


def test_the_window_opens_on_what_the_policy_was_trained_on(monkeypatch):
    Path("pilot.policy.json").write_text('{"version": 1, "trained_on": "drone-race"}')
    designs = []
    monkeypatch.setattr(launch, "Bench", lambda design, *_: sys.exit(designs.append(design)))
    for options in ("--set gate_width=1.6", "--preset club"):
        with pytest.raises(SystemExit):
            launch.launch(f"--policy autopilot --policy pilot:act {options}".split(), None)
    trained, named = (design.settings for design in designs)
    assert trained == preset("drone-race").with_values(num_envs=64, gate_width=1.6)
    assert named == preset("club").with_values(num_envs=64)
    (loader,) = started()
    assert loader != os.getpid()


def test_a_growing_file_is_not_yet_changed():
    known, watch = stamps.stamps_of(["weights.npy", "missing"]), stamps.Watch()
    for size, expected in ((1, False), (2, False), (3, False), (0, True)):
        if size:
            Path("weights.npy").write_bytes(b"x" * size)
        time.sleep(0.06)
        assert watch.has_changed(known) == expected


def test_a_bad_policy_gives_a_message_and_another_try(make_app, monkeypatch, thorough):
    monkeypatch.setattr(process, "HANG_SECONDS", 2.0)
    app = make_app("f1tenth", num_envs=1)
    app.desk.enter("Policy")
    app.desk.policies.choose(0, "pilot:act")
    for mischief, said in (
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit(3)", "exit"),
        ("ctypes.string_at(0)", "crashed its process: Segmentation fault"),
        ("re.match('(a+)+$', 99 * 'a' + 'b')", "hung"),  # which never lets go of the interpreter
    )[: None if thorough else 3]:
        Path("mischief").write_text(mischief)
        app.bench.reroll()
        settle(app)
        assert said.lower() in app.desk.policies.first.problem.lower()
        assert not app.desk.policies.current
    assert not any(map(is_running, started()))
    if not thorough:
        return
    Path("mischief").unlink()
    app.turn_to("Policies")
    app.click("policy/0/retry")
    settle(app)
    assert app.desk.policies.current[0].driven.all()
    assert app.desk.policies.first.problem is None


def test_opening_a_project_or_an_autosave_runs_no_code(make_app, tmp_path):
    app = make_app("f1tenth", num_envs=1)
    desk, session = app.desk, app.desk.the(Session)
    Path("model.zip").write_bytes(b"not looked at")
    desk.policies.take_names(["pilot:act", "model.zip"])
    desk.enter("Policy")
    assert session.save(desk, Path("job.tgproj")) is None
    keeper = Autosave()
    keeper.keep(capture(desk), None)
    keeper.wait()
    (autosaved,) = Path(os.environ["XDG_CONFIG_HOME"]).rglob(storage.INDEX)
    for source in (Path("job.tgproj"), autosaved.parent):
        desk.policies.close()
        session.open(desk, source)
        until(app, lambda: session.is_ready)
        settle(app)
        assert desk.policies.names == ("pilot:act", "model.zip")
        assert not any(c.is_allowed or c.task or c.problem for c in desk.policies.contenders)

    desk.study.autotune.targets = [tuning.Target("finished", "=", 0.7)]
    desk.study.autotune.start()
    desk.study.wait()
    assert desk.study.autotune.task.problem == NO_POLICY
    assert not started()
    app.turn_to("Policies")
    app.click("policy/0/allow")
    settle(app)
    assert len(started()) == 1
    assert not desk.policies.contenders[1].is_allowed

    (tmp_path / "moved").mkdir()
    for name in ("job.tgproj", "model.zip"):
        shutil.move(name, tmp_path / "moved")
    names = storage.read(tmp_path / "moved/job.tgproj").project.work.policies
    assert names == ("pilot:act", str(tmp_path / "moved/model.zip"))


def test_the_hardest_can_be_starred_exported_and_saved(make_app, thorough):
    app = make_app("f1tenth", num_envs=1)
    desk, bench, hunt = app.desk, app.bench, app.desk.policies.hunt
    desk.enter("Policy")
    desk.policies.choose(0, "pilot:act")
    hunt.count, first = 2, bench.batch
    app.turn_to("Weaknesses")
    Menus(app).sets("Find the hardest", lambda: hunt.task is None, False)
    app.turn_to("Weaknesses")
    task = hunt.task
    app.click("hardest/cancel")
    assert task.wait(PATIENCE)
    assert (task.result, bench.batch) == (None, first)

    if not thorough:  # a whole search takes several seconds
        return
    app.click("hardest/start")
    until(app, lambda: hunt.task is None)
    settle(app)
    assert bench.batch is hunt.found, hunt.problem
    assert desk.policies.current[0].failed.tolist() == [True, True]
    app.click("hardest/star")
    assert len(bench.document.stars) == 2
    assert desk.exports.courses(picks(bench, "all"), Path("hard.npz"), "npz") is None
    desk.exports.wait()
    assert not policy.evaluate("pilot:act", io.read("hard.npz")).finished.any()
    assert desk.the(Session).save(desk, Path("job.tgproj")) is None
    shown = storage.read(Path("job.tgproj")).project.work.document.shown
    assert shown.fingerprints == hunt.found.fingerprints
    app.click("hardest/back")
    bench.wait()
    assert bench.batch.equals(first)


def test_a_sweep_has_the_outcome_as_a_metric(make_app, monkeypatch, thorough):
    monkeypatch.setattr(sweeping, "SEEDS", 2)
    monkeypatch.setattr(sweeping, "_STEPS", 2)
    app = make_app("f1tenth", num_envs=1)
    study = app.desk.study
    assert "finished" not in study.metrics_for("tracks")
    app.desk.policies.choose(0, "pilot:act")
    app.desk.enter("Policy")
    app.turn_to("Sweep")
    app.click("metric/swept")
    app.click("metric/swept=progress")
    study.sweeping.sweep("half_width")
    study.wait()
    app.frames()
    swept = study.sweeping.swept
    row = next(row for row in swept.rows if row.metrics["yield"] == 1)
    expected = policy.evaluate("pilot:act", swept.settings.with_values(num_envs=2, **row.values))
    assert row.metrics["progress"] == pytest.approx(expected.progress.mean())
    if not thorough:
        return
    monkeypatch.setattr(autotune, "_DRIVEN_SEEDS", 4)
    study.autotune.targets = [tuning.Target("progress", ">=", 0.1)]
    study.autotune.start()
    study.wait()
    tuned = study.autotune.tuned
    assert tuned.met, study.autotune.task.problem
    assert study.autotune._leaders, "the best so far came back while it searched"
    fresh = policy.evaluate("pilot:act", tuned.settings.with_values(num_envs=8))
    np.testing.assert_allclose(tuned.measurements["progress"], fresh.progress[4:], rtol=1e-6)


@pytest.mark.window
def test_two_policies_in_the_real_window_end_with_it(open_window):
    np.save("weights.npy", RECKLESS)
    window = open_window(
        *("--preset", "f1tenth", "--num-envs", 2, "--size", "1000x640"),
        *("--policy", "autopilot", "--policy", "pilot:act"),
    )
    failures = window.ask("[each.failed.tolist() for each in desk.policies.current.values()]")
    assert failures == [[False, False], [True, True]]
    window.click(window.pixel_of(1, window.ask("desk.policies.current[1].ends[1].tolist()")))
    window.until("desk.timeline.recording is not None")
    assert window.ask("list(desk.timeline.recording.groups)") == ["A · autopilot", "B · pilot:act"]

    Path("mischief").write_text("Path('asleep').touch(); __import__('time').sleep(600)")
    window.ask("bench.reroll()")
    window.until("__import__('os').path.exists('asleep')")
    window.frames(5)
    os.kill(window.process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 10
    while any(map(is_running, started())):
        assert time.monotonic() < deadline
        time.sleep(0.05)
