"""Tracks drawn as SVG outlines."""

import numpy as np
import pytest

from tests.io.halls import svg
from track_gen import io

PAGE = 'width="200mm" height="100mm" viewBox="0 0 400 200"'


def read(folder, body, root=PAGE, **options):
    (road,) = io.read(svg(folder, f'<g fill="none" stroke="black">{body}</g>', root), **options)
    return road


def test_one_outline_is_a_centerline_at_the_stated_scale_with_y_up(tmp_path):
    body = (
        '<g transform="translate(100 50) rotate(90) scale(2 1)"><ellipse rx="20" ry="60"/></g>'
        '<text>1:200</text><path d="M0 0L5 5" stroke="red"/>'
    )
    road = read(tmp_path, body, width=1.0)
    assert (road.format, road.valid, road.width) == ("svg", True, pytest.approx(1.0))
    x, y, _ = road.center.T
    np.testing.assert_allclose(np.hypot((x - 10) / 6, (y - 15) / 4), 1, atol=1e-3)
    assert road.notes[:2] == ("took its scale of 1:200", "left out 1 small shape(s)")


@pytest.mark.parametrize("sweep", [0, 1])
def test_two_outlines_are_borders_and_the_outer_one_leads(tmp_path, sweep):
    outer = f"M10 50A40 40 0 0 {sweep} 90 50A40 40 0 0 {sweep} 10 50Z"
    road = read(
        tmp_path, f'<circle cx="50" cy="50" r="34"/><path d="{outer}"/>', 'viewBox="0 0 100 100"'
    )
    assert (road.valid, road.winding) == (True, 1 - 2 * sweep)
    radii = [np.hypot(*(side[:, :2] - 50).T) for side in (road.left, road.right)[:: road.winding]]
    np.testing.assert_allclose(radii[0], 34, atol=0.02)
    np.testing.assert_allclose(radii[1], 40, atol=0.02)
    np.testing.assert_allclose(road.center[0], [13, 50, 0], atol=0.1)


def test_curves_in_pieces_join_and_a_page_is_taken_for_1_to_1000(tmp_path):
    body = '<path d="M100 100C100 0 300 0 300 100"/><path d="M100 100Q200 250 300 100"/>'
    road = read(tmp_path, body, width=4.0)
    assert road.valid
    np.testing.assert_allclose(np.ptp(road.center[:, 1]), 75, atol=0.1)
    assert "1:1000" in road.notes[0]


def test_what_is_no_track_says_so(tmp_path):
    arch = read(tmp_path, '<path d="M100 100C100 0 300 0 300 100"/>', width=4.0)
    assert arch.valid and not arch.closed
    with pytest.raises(io.FileError, match=r"got two that are open, cross or lie apart.*--venue"):
        read(tmp_path, '<circle cx="50" cy="50" r="34"/><circle cx="150" cy="50" r="34"/>')
    (tmp_path / "e.svg").write_text('<!DOCTYPE svg [<!ENTITY a "b">]><svg>&a;</svg>')
    with pytest.raises(io.FileError, match="entity"):
        io.read(tmp_path / "e.svg")
