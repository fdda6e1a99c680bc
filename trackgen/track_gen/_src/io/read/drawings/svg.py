"""The visible outlines of an SVG file."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring
from xml.parsers.expat import ErrorString

import numpy as np
import shapely

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.io.lines import Array
from track_gen._src.io.read.drawings.drawing import Drawing, Stroke

_PIXELS_IN_AN_INCH = 96.0
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_METRES |= {"pt": 0.0254 / 72, "pc": 0.0254 / 6}
_LENGTH = re.compile(r"\s*([\d.]+(?:e[+-]?\d+)?)\s*([a-z%]*)\s*", re.IGNORECASE)
_SCALE = re.compile(r"(?<![\d.:])1\s*:\s*([1-9]\d{0,2}(?:[,.' ]\d{3})+|[1-9]\d*)(?![\d:]|[.,]\d)")
_LAYER = "{http://www.inkscape.org/namespaces/inkscape}label"
_UNDRAWN = {"clipPath", "mask", "marker", "pattern", "metadata", "image"}
_SAMPLES = 96  # of each curve, before those that add nothing are dropped
_MOST_SHAPES = 50_000


def is_svg(text: str) -> bool:
    return text.lstrip().startswith("<") and bool(
        re.search(r"<(\w{1,20}:)?svg[\s>]", text[:10_000])
    )


def read_svg(text: str) -> Drawing:
    """Its origin is the page's lower left corner."""
    import svgelements

    root = _parsed(text)
    _check_copies(root)
    unit, height = _in_user_units(root)
    scales = {
        int(re.sub(r"\D", "", found))
        for element in root.iterfind(".//{*}text")
        for found in _SCALE.findall("".join(element.itertext()))
    }
    if len(scales) > 1:
        named = " and ".join(f"1:{scale}" for scale in sorted(scales)[:3])
        raise Fault(f"its text states the scales {named}: keep one")
    scale = next(iter(scales), None)
    for parent in list(root.iter()):
        parent[:] = [_as_group(child) for child in parent if _kind(child) not in _UNDRAWN]
    strokes, count, starts_white = list[Stroke](), 0, False
    try:
        parsed = svgelements.SVG.parse(io.BytesIO(tostring(root)), reify=False, on_error="raise")
        for (points, layers), is_white in _outlines(parsed, ()):
            starts_white |= is_white and not strokes
            strokes.append(Stroke(points * (1, -1) + (0, height), layers))
            check_limit("points", count := count + len(points))
    except (
        ValueError,
        TypeError,
        ArithmeticError,
        LookupError,
        AttributeError,
        ParseError,
    ) as error:
        raise Fault(
            f"not valid SVG: a shape or a transform cannot be read: {error!s:.80}"
        ) from None
    strokes = _without_background(strokes) if starts_white else strokes
    return Drawing(strokes, unit and unit * (scale or 1), scale)


def _parsed(text: str) -> Element:
    if "<!ENTITY" in text:
        raise Fault("declares an XML entity, which is refused: save it as plain SVG")
    try:
        root = fromstring(body := text.lstrip())
    except ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(body))
        raise Fault(f"not valid XML: {ErrorString(error.code)}", line) from None
    if _kind(root) != "svg":
        raise Fault(f"is not SVG: it begins with the element {_kind(root)!r:.40}")
    return root


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _as_group(element: Element) -> Element:
    """svgelements knows no `symbol`, which is a group that is drawn only where it is used."""
    if _kind(element) != "symbol":
        return element
    if "viewBox" in element.attrib:
        raise Fault(f"its symbol {element.get('id')!r:.40} has a viewBox: unlink its copies")
    element.tag, hidden = "g", Element("defs")
    hidden.append(element)
    return hidden


def _in_user_units(root: Element) -> tuple[float | None, float]:
    """Makes a pixel one unit of the viewBox. Returns its metres, and the page's height."""
    sides = [_LENGTH.fullmatch(root.attrib.pop(name, "")) for name in ("width", "height")]
    try:
        box = [float(part) for part in root.get("viewBox", "").replace(",", " ").split()]
        lengths = [side and float(side[1]) * _METRES.get(side[2].lower(), 0) for side in sides]
        if not box:  # then a user unit is a pixel
            pixel = 0.0254 / _PIXELS_IN_AN_INCH
            if lengths[1]:
                return pixel, lengths[1] / pixel
            return None, float(sides[1][1]) if sides[1] and sides[1][2] != "%" else 0.0
        _, _, width, height = box
        if not (0 < width < np.inf and 0 < height < np.inf):
            raise ValueError
    except ValueError:
        got = root.get("viewBox")
        raise Fault(
            f"its size must be numbers, and viewBox four of them; got {got!r:.60}"
        ) from None
    root.attrib |= {"width": f"{width}", "height": f"{height}"}
    units = [length / side for length, side in zip(lengths, box[2:], strict=True) if length]
    return min(units, default=None), height


def _check_copies(root: Element) -> None:
    """Each `use` is expanded, so a few of them could stand for millions of shapes."""
    named = {element.get("id"): element for element in root.iter()}
    count, waiting = 0, [(root, 0)]
    while waiting:
        element, depth = waiting.pop()
        if (count := count + 1) > _MOST_SHAPES:
            raise Fault(f"has over {_MOST_SHAPES:,} elements with its copies, which is the limit")
        if depth > LIMITS["nesting"]:
            raise Fault(f"is nested more than {LIMITS['nesting']} levels deep, with its copies")
        waiting += [(child, depth + 1) for child in element]
        if _kind(element) == "use":
            links = (link[1:] for key, link in element.items() if key.endswith("href"))
            waiting += [(named[link], depth + 1) for link in links if link in named]


def _outlines(group: Any, layers: tuple[str, ...]) -> Iterator[tuple[Stroke, bool]]:
    """Each with whether it is plain white."""
    import svgelements

    for element in group:
        if isinstance(element, svgelements.Group | svgelements.Use):
            own = element.values["attributes"]
            is_outermost = not layers and isinstance(element, svgelements.Group)
            name = own.get(_LAYER) or (is_outermost and own.get("id"))
            yield from _outlines(element, (*layers, name) if name else layers)
        elif isinstance(element, svgelements.Shape):
            matrix, pen, fill = element.transform, _paint(element.stroke), _paint(element.fill)
            if element.values.get("visibility") in ("hidden", "collapse") or not (pen or fill):
                continue
            turn = np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]], float)
            for points in _flattened(element):
                if not pen and (points[0] != points[-1]).any():  # a fill closes its shape
                    points = np.vstack([points, points[0]])
                placed = points @ turn + (float(matrix.e), float(matrix.f))
                yield Stroke(placed, layers), not pen and fill == "#ffffff"


def _paint(colour: Any) -> str | None:
    return str(colour.hexrgb) if colour is not None and colour.value is not None else None


def _without_background(strokes: list[Stroke]) -> list[Stroke]:
    """The first is white and has no outline. If a drawing lies on it, it is only the page."""
    page, *others = (shapely.LineString(stroke.points).envelope for stroke in strokes)
    is_page = any(page.covers(other) and other.length > 0.3 * page.length for other in others)
    return strokes[1:] if is_page else strokes


def _flattened(shape: Any) -> Iterator[Array]:
    """Each of its subpaths, in its own coordinates."""
    import svgelements

    paths: list[list[Any]] = []
    for segment in shape.segments(transformed=False):
        if isinstance(segment, svgelements.Move) or not paths:
            paths.append([])
        if isinstance(segment, svgelements.Move | svgelements.Linear):
            paths[-1].append([tuple(segment.end)])
        else:
            curve = shapely.LineString(np.array(segment.npoint(np.linspace(0, 1, _SAMPLES + 1))))
            paths[-1].append(shapely.get_coordinates(curve.simplify(2e-5 * curve.length))[1:])
    for parts in paths:
        if len(points := np.vstack(parts).astype(float)) > 1:
            yield points
