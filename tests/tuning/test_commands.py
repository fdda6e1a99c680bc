"""The subcommands that measure and tune, the gallery, and the generators' comparison."""

import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from PIL import Image

from benchmarks import compare_generators
from track_gen import TrackGenConfig, cli, settings, tuning
from track_gen.cli import main
from track_gen.metrics import METRICS
from viz import gallery
from viz.comparison import GalleryRow, gallery_figure

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trackgen(capsys):
    def run(line, status=0):
        found, printed = main(shlex.split(line)), capsys.readouterr()
        assert found == status, printed.err
        if status == 2:
            return printed.err
        return json.loads(printed.out) if "--json" in line else printed.out

    return run


def test_knobs(trackgen):
    text = trackgen("knobs --set generator=polar --set scale=2")
    assert re.search(r"scale = 2\.0.*default 1\.0", text) and "  rad =" not in text
    records = {record["name"]: record for record in trackgen("knobs --all --json")}
    assert records["rad"]["active"] and not records["polar_num_knots"]["active"]


def test_stats_layers_its_settings_as_the_workbench_does(trackgen):
    Path("mine.toml").write_text("relax_iters = 2")
    found = trackgen("stats mine.toml --preset rally --set scale=2 --seed 5 -n 40 --json")
    config = settings.preset("rally").with_values(relax_iters=2, scale=2, num_envs=40).config
    tracks = settings.Settings(config, 5).build().result
    valid = tracks.valid.numpy() != 0
    assert found["valid"] == valid.sum() == 40 - sum(found["failures"].values())
    assert found["metrics"]["length"]["max"] == pytest.approx(tracks.length.numpy()[valid].max())
    assert "gate courses are valid" in trackgen("stats --preset gates -n 8")


def test_sweep_and_sensitivity(trackgen):
    rows = trackgen("sweep -n 8 --vary rad=0.1:0.5:3 --out table.csv --json")
    assert [row["values"]["rad"] for row in rows] == [0.1, 0.3, 0.5]
    stored = [r.metrics | {"headroom": None} for r in tuning.read_table("table.csv")]  # no bridges
    assert [row["metrics"] for row in rows] == stored
    text = trackgen("sweep -n 8 --vary min_num_points=5,30 --metrics length")
    assert text.split()[:2] == ["min_num_points", "length"] and "Left empty" in text
    text = trackgen("sensitivity -n 8 --steps 3 --metric length --vary rad --vary scale")
    assert [line.split()[0] for line in text.splitlines()] == ["knob", "scale", "rad"]


def test_tune_saves_its_result_and_exits_1_on_a_miss(trackgen):
    found = trackgen("tune -n 64 --target compactness=0.5 --hold rad --out best.toml --json")
    best = settings.load("best.toml")
    assert found["met"] and best.config.rad == 0.4
    assert tuning.evaluate(best, 256).mean("compactness") == pytest.approx(0.5, rel=0.05)
    text = trackgen(
        "tune -n 16 --target compactness=2 --budget 200 --vary rad --out near.toml", status=1
    )
    assert "compactness=2 is out of reach" in text and "nearest settings as near.toml" in text


def test_curriculum_writes_a_file_for_each_level(trackgen):
    found = trackgen("curriculum -n 32 --levels 3 --vary scale=1:3 --out level.toml --json")
    saved = [settings.load(path).config.scale for path in sorted(Path().iterdir())]
    assert saved == [level["changes"].get("scale", 1) for level in found["levels"]]
    assert len(saved) == 3 and saved == sorted(saved)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stats -n 0", "from 1 to"),
        ("stats -n 4 --num-envs 5", "disagree"),
        ("stats missing.toml", "missing.toml"),
        ("knobs --preset clubb", "did you mean 'club'"),
        ("sweep --vary rad --out table.xlsx", "must end in .csv"),
        ("sweep --vary rad --overwrite", "needs --out"),
        ("sweep --vary rad --metrics speed", "speed"),
        ("sensitivity --metric length --steps 1", "from 2 to"),
        ("tune --target length=7 --out nowhere/best.toml", "no folder nowhere"),
        ("tune --target length=7 --hold half_width", "--hold"),
        ("curriculum --levels 1", "from 2 to"),
        ("curriculum --span 0.2:7", "--span"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(trackgen, line, message):
    (error,) = trackgen(line, status=2).splitlines()
    assert message in error and not any(Path().iterdir())


def gallery_texts(line):
    with mpl.rc_context({"svg.fonttype": "none"}):
        assert (
            gallery.main(
                [*shlex.split(line), "-n", "4", "--columns", "2", "--out", "g.svg", "--force"]
            )
            == 0
        )
    return [text.text for text in ElementTree.parse("g.svg").iterfind(".//{*}text")]


def test_a_gallery_has_a_row_for_each_generator_file_or_value():
    texts = gallery_texts("--set repulsive_stop_after=1 --metrics")
    assert set(tuning.generator_names()) <= set(texts)
    Path("$a_<b>$.toml").write_text("scale = 2")
    Path("raw.toml").write_text("relax_iters = 0")
    texts = gallery_texts("'$a_<b>$.toml' raw.toml --vary rad=0.2,0.3 --metrics length")
    assert [texts.count(label) for label in ("$a_<b>$", "raw", "rad = 0.2")] == [2, 2, 2]
    assert any(text.startswith("Invalid courses are") for text in texts)


def test_a_gallerys_formats_and_refusals(capsys):
    small = ["--preset", "gates", "-n", "4", "--columns", "1", "--metrics"]
    assert gallery.main([*small, "--out", "g.png"]) == gallery.main([*small, "--out", "g.pdf"]) == 0
    assert Image.open("g.png").format == "PNG" and Path("g.pdf").read_bytes()[:4] == b"%PDF"
    assert gallery.main(["--out", "g.bmp"]) == gallery.main(["--generators", "hul"]) == 2
    assert "got 'hul'" in capsys.readouterr().err


def test_rows_share_their_scale_and_their_axes():
    start = settings.preset("default")
    rows = [GalleryRow.of("", start.with_values(scale=scale), 2, 8) for scale in (1, 3)]
    small, small_lengths, large, large_lengths = gallery_figure(rows, ["length"]).axes
    assert small.get_xlim() == large.get_xlim()
    assert small_lengths.get_xlim() == large_lengths.get_xlim()


def test_the_comparison_of_generators_finds_the_published_polar_row():
    row = compare_generators.compare(TrackGenConfig(generator="polar", num_envs=64), 0)
    assert row["yield"] == 1 and row["mean_compactness"] == pytest.approx(0.5714, abs=0.03)
    assert (row["mean_length"], row["lap_time"]) == pytest.approx((4.688, 8.816), rel=0.05)


def test_the_docs_name_every_metric_and_option(trackgen):
    assert all(f"`{name}`" in (DOCS / "tuning.md").read_text() for name in METRICS)
    page = (DOCS / "cli.md").read_text()
    for command in ("knobs", "stats", "sweep", "sensitivity", "tune", "curriculum"):
        options = set(re.findall(r"--[a-z][a-z-]+", trackgen(f"{command} --help")))
        assert not [option for option in options if option not in page], command


def test_the_code_in_the_docs_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "tuning.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert names["tuned"].met


def test_stats_says_when_a_knob_has_no_effect(capsys):
    assert cli.main(["stats", "--set", "z_profile=random_walk", "--set", "z_max=2", "-n", "2"]) == 0
    assert "is flat" in capsys.readouterr().err
