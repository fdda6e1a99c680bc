"""What all readers of tables share, and names in the text that we write."""

import csv
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from tests.io.shapes import bean, read_one, table, with_widths, written
from track_gen import io, tuning
from track_gen._src.core.files.text import read_text
from track_gen.settings import SettingsError

SWEEP = Path(__file__).parents[1] / "samples" / "sweep-v1.csv"
HEAD, *BODY = table(with_widths(bean()), "x,y,right,left,note").splitlines()


@pytest.mark.parametrize(
    ("encoding", "letters"),
    [
        *((name, "#$ü€°é鈴鹿Ж\u2212\u00a0🏁a1") for name in ("utf-8", "utf-8-sig", "utf-16")),
        ("cp1252", ["a", "#", "ü ", "€ ", "° ", "é ", "\u2013 "]),
    ],
)
def test_text_comes_back_letter_for_letter(tmp_path, encoding, letters):
    random = np.random.default_rng(0)
    for _ in range(100):
        text = "".join(random.choice(list(letters), random.integers(1, 12)))
        assert read_text(written(tmp_path, text.encode(encoding))) == text


@pytest.mark.parametrize("data", ["x,y".encode("utf-16-le"), "x,y".encode("utf-32"), b"\x81\x8d"])
def test_another_encoding_is_refused_with_the_remedy(tmp_path, data):
    with pytest.raises(io.FileError, match=r"track\.csv: is not text in .* save it as UTF-8"):
        read_one(tmp_path, data)


def test_a_cell_may_span_lines_but_an_open_quotation_swallows_no_rows(tmp_path):
    def noted(note):
        return "\n".join(['"A title', HEAD, *BODY[:9], f"{BODY[9]},{note}", *BODY[10:]])

    assert len(read_one(tmp_path, noted('"brake here,\n1,2,3,4"')).center) == len(BODY)
    with pytest.raises(io.FileError, match=r"line 12: a quotation mark .* is never closed"):
        read_one(tmp_path, noted('"brake here'))


@pytest.mark.parametrize("header", ["tag,x,y,yaw_deg", "tag,x,y,Yaw (°)", "tag,x,y,yaw\n,m,m,deg"])
def test_the_cars_heading_may_be_in_degrees(tmp_path, header):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    cones = [
        f"{tag},{radius * np.cos(a)},{radius * np.sin(a)},0"
        for tag, radius in (("blue", 10), ("yellow", 14))
        for a in angles
    ]
    road = read_one(tmp_path, "\n".join([header, *cones, "car_start,12,0,90"]))
    (path,) = io.save(road, tmp_path / "out.csv", "fsds")
    blue = np.array([row[1:3] for row in csv.reader(path.read_text().split()) if row[0] == "blue"])
    np.testing.assert_allclose(blue.astype(float).mean(0), [0, 12], atol=1e-5)


def test_a_sweep_that_a_spreadsheet_saved_gives_the_same_rows(tmp_path):
    saved = SWEEP.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    assert tuning.read_table(written(tmp_path, saved.encode("utf-16"))) == tuning.read_table(SWEEP)


def test_a_sweeps_columns_may_be_reordered_and_capitalised(tmp_path):
    names, *rows = csv.reader(SWEEP.read_text().replace(",8,", ",8.0,").splitlines())
    names = [names[0], *(name.replace("_", " ").title() for name in names[1:])]
    text = "\n".join(",".join(cells[::-1]) for cells in (names, *rows))
    assert tuning.read_table(written(tmp_path, text)) == tuning.read_table(SWEEP)


def test_a_row_of_units_may_have_dashes(tmp_path):
    for units in "-,-,-,-", "[m],(m),-,-,km/h":
        assert len(read_one(tmp_path, "\n".join([HEAD, units, *BODY])).center) == len(BODY)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.yaml", "```yaml\ngates: []\n```", "line 1: not valid YAML.* in '```yaml'"),
        ("t.yaml", "\na:\u00a01\ngates: []", "Line 2 has a no-break space"),
        ("t.toml", "[env]\na =\u00a01", "Line 2 has a no-break space"),
        ("t.json", '{"type": 1,}', "line 1: not valid JSON.* in .*1,}"),
    ],
)
def test_a_syntax_error_shows_its_cause(tmp_path, name, text, message):
    with pytest.raises(io.FileError, match=message):
        read_one(tmp_path, text, name)


@pytest.mark.parametrize(("text", "line"), [("My sweep\n{}", 1), ("{}# best\n", 4), ("{}By me", 4)])
def test_a_sweep_with_notes_that_resuming_would_lose_is_refused(tmp_path, text, line):
    with pytest.raises(SettingsError, match=f"line {line}: is a note"):
        tuning.read_table(written(tmp_path, text.format(SWEEP.read_text())))


@pytest.mark.parametrize("name", ["a: b #c", 'it\'s "x"', "a\nb", "<&>]]>", "- [ü] *x", "%y"])
def test_a_name_stays_text(tmp_path, roads, name):
    (folder,) = io.save(roads[0], tmp_path / name, "f1tenth", resolution=roads[0].width / 8)
    about = folder / f"{name}_map.yaml"
    assert yaml.safe_load(about.read_bytes())["image"] == f"{name}_map.png"
    assert io.read(about)[0].valid
    io.save(roads[0], tmp_path / f"{name}.yaml", "fssim")
    model = ElementTree.parse(tmp_path / f"{name}.sdf").find("model")
    assert model.get("name") == name.replace("\n", " ")
    (path,) = io.save(replace(roads[0], name=name), tmp_path / "a.npz", "npz")
    assert io.read(path)[0].name == name


def test_yaml_keeps_to_the_simple_forms_of_the_simulators_own_files(tmp_path, roads, gates):
    togt = io.save(gates[0], tmp_path / "g.yaml", "togt")[0].read_text()
    names = [f"Gate{k + 1}" for k in range(len(gates[0].position))]
    assert f"\norders: {names}\n" in togt and "\n  type: 'RectanglePrisma'\n" in togt
    pacsim = io.save(roads[0], tmp_path / "p.yaml", "pacsim")[0].read_text()
    for text in togt, pacsim:
        assert not any(isinstance(token, yaml.AnchorToken) for token in yaml.scan(text))
        assert all(line.count("[") == line.count("]") for line in text.splitlines())
