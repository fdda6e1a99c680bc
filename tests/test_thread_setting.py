"""A mistake in TRACK_GEN_THREADS stops each program with one line."""

import pytest

from track_gen._src.cli.main import main
from track_gen._src.core.execution import threads
from workbench.launch import launch


@pytest.mark.parametrize("text", ["0", "auto"])
def test_the_programs_name_the_mistake(text, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("TRACK_GEN_THREADS", text)
    monkeypatch.setattr(threads, "_limit", None)
    threads._default_threads.cache_clear()
    assert main(["generate", "--format", "npz", "--out", str(tmp_path)]) == 2
    with pytest.raises(SystemExit, match="2"):
        launch([], None)
    message = f"TRACK_GEN_THREADS must be an integer >= 1, or unset for every core; got '{text}'"
    assert capsys.readouterr().err.count(message) == 2
