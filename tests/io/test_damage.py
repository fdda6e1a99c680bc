"""Whatever is in a file, the outcome is a course or a FileError, and soon."""

import faulthandler
import os
import re
import struct
import zlib

import numpy as np
import pytest

from tests.io import shapes
from tests.io.shapes import bean, read_one, table, with_widths, written
from tests.io.surveys import PAIRS
from tests.io.test_events import file_of, skidpad
from tests.roads3d import banked_circle
from track_gen import io

ROUNDS = int(os.environ.get("TRACKGEN_DAMAGE_ROUNDS", "40"))
WORDS = [b"", b"nan", b"-1", b"0", b"1e7", b"1e999", b"1e-300", b"[]", b"{}", b"null", b"true"]
WORDS += [b'"', b"*a", b"&a", b"\n", b",", b";", b":", b"<", b"\xff", b"x", b"9" * 5000]
KINDS = ["centerline", "fsds", "eufs", "fssim", "pacsim", "togt", "lsy", "npz"]
KINDS += ["map", "png", "xy", "geojson", "gpx", "rpg", "banked", "survey", "skidpad"]


@pytest.fixture(autouse=True)
def never_hangs():
    faulthandler.dump_traceback_later(120 + ROUNDS, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


def sound_file(kind, folder, gates):
    loop = bean(24, 10.0)
    road = read_one(folder, table(with_widths(loop)), "source.csv")
    if kind in ("map", "png"):
        io.save(road, folder / "m", "f1tenth", resolution=0.4)
        return folder / "m" / ("m_map.yaml" if kind == "map" else "m_map.png")
    if kind in io.FORMATS:
        course = road if "tracks" in io.FORMATS[kind].kinds else gates[0]
        return io.save(course, folder / f"t{io.FORMATS[kind].suffix}", kind)[0]
    circle = banked_circle(n=48)
    pairs = np.c_[circle.right, circle.left]
    texts = {
        "xy": table(loop, ""),
        "geojson": shapes.geojson(shapes.degrees(loop)),
        "gpx": shapes.gpx(shapes.degrees(loop)),
        "survey": table(pairs + np.random.default_rng(0).normal(0, 0.02, pairs.shape), PAIRS),
        "skidpad": file_of(skidpad(), "eufs", 0)[0],
        "rpg": f"gates: {gates[0].position.tolist()}",
    }
    return written(folder, texts[kind], "t")


def damaged(data, random):
    start, stop = sorted(random.integers(0, len(data) + 1, 2))
    lines, words = data.split(b"\n"), list(re.finditer(rb"[\w.+-]+", data))
    match random.integers(8):
        case 0:
            return data[:stop]
        case 1:
            return data[:start] + data[stop:]
        case 2:
            return data[:stop] + data[start:]
        case 3:
            return data[:start] + random.bytes(1) + data[start + 1 :]
        case 4:
            return b"\n".join(lines[k] for k in random.permutation(len(lines)))
        case 5:
            return b"\n".join(line for line in lines if random.random() < 0.8)
    word = words[random.integers(len(words))] if words else re.match(b"", data)
    return data[: word.start()] + WORDS[random.integers(len(WORDS))] + data[word.end() :]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files_give_only_clear_errors(tmp_path, gates, kind):
    path = sound_file(kind, tmp_path, gates)
    sound, refused = path.read_bytes(), 0
    assert io.read(path)[0].valid
    for seed in range(ROUNDS):
        random = np.random.default_rng([seed, KINDS.index(kind)])
        data = damaged(sound, random)
        path.write_bytes(damaged(data, random) if seed % 3 == 0 else data)
        try:
            courses = io.read(path)
        except io.FileError as error:
            assert str(error).startswith(str(path.parent)), seed
            assert len(str(error)) < 500, seed
            refused += 1
            continue
        for course in courses:
            assert np.isfinite([course.length, course.min_width]).all(), seed
            if isinstance(course, io.Road):
                assert all(str(problem) for problem in io.breaches(course, "formula-student"))
        io.batch_of(courses).validate()
    assert refused


LAUGHS = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
SCRIBBLE = table(with_widths(np.random.default_rng(0).random((6000, 2)) * 100, 40, 40))
EXCESSES = {
    "nest": "gates: " + "[" * 100_000,
    "line 1: is nested more than 32": "gates: " + "[" * 40 + "]" * 40,
    "nested more than 32 levels": '{"type": ' + "[" * 100_000,
    "is nested more": "<gpx>" + "<trk>" * 100_000,
    "is nested": "[env]\na = " + "[" * 100_000,
    "nested": "[env]\n" + "a." * 100_000 + "a = 1",
    "must be a list of 3 numbers": LAUGHS + "gates: [*a60]",
    "must be a list": "gates: !!python/name:os.getcwd x",
    "declares XML entities": '<!DOCTYPE gpx [<!ENTITY a "aaaa">]><gpx>&a;</gpx>',
    "points, and the limit is 200,000": "1,2\n" * 200_002,
    "gates, and the limit is 1,000": f"gates: {[[1, 2, 3]] * 1001}",
    "too tangled": SCRIBBLE,
}


@pytest.mark.parametrize("message", EXCESSES)
def test_excess_is_refused(tmp_path, message):
    with pytest.raises(io.FileError, match=message):
        read_one(tmp_path, EXCESSES[message], "t")


def test_huge_files_and_pipes_are_not_read(tmp_path):
    os.truncate(written(tmp_path, "1,2\n"), 1 << 30)
    with pytest.raises(io.FileError, match="bytes, and the limit is"):
        io.read(tmp_path / "track.csv")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(io.FileError, match="not a plain file"):
        io.read(tmp_path / "pipe")


@pytest.mark.parametrize("side", [10_000, 100_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT"
    packed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    written(tmp_path, b"\x89PNG\r\n\x1a\n" + b"".join(packed), "m.png")
    with pytest.raises(io.FileError, match="50,000,000"):
        read_one(tmp_path, "image: m.png\nresolution: 0.1\norigin: [0, 0, 0]", "m.yaml")
