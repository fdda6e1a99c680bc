"""Sheets of paper, which become the pages of a PDF and one SVG. Lengths are points, with y up."""

import io
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from reportlab.graphics import renderPDF, renderSVG, shapes
from reportlab.lib.colors import toColor
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

MM = 72 / 25.4
PAPERS = {"A4": (297 * MM, 210 * MM), "A3": (420 * MM, 297 * MM)}
EDGE = 10 * MM
"""From the paper's edge to the frame. Printers reach that far."""
INK, GREY, FAINT, WHITE = "#1A1D21", "#6B7480", "#D5D9DE", "#FFFFFF"
_SVG_FONTS = {
    name: {"family": f"{family}, Arial, sans-serif", "weight": weight}
    for name, family, weight in [
        ("Helvetica", "Helvetica", "normal"),
        ("Helvetica-Bold", "Helvetica", "bold"),
        ("DejaVu Sans", "DejaVu Sans", "normal"),
    ]
}
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}


class Sheet:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.drawing = shapes.Drawing(width, height)
        self.area(shapely.box(0, 0, width, height), WHITE)
        frame = shapely.box(EDGE, EDGE, width - EDGE, height - EDGE)
        self.line(shapely.get_coordinates(frame), INK, 0.9)

    def line(
        self, points: ArrayLike, colour: str = INK, width: float = 0.4, dash: Sequence[float] = ()
    ) -> None:
        style = {"strokeColor": toColor(colour), "strokeWidth": width, "strokeLineJoin": 1}
        path = shapes.Path(fillColor=None, strokeDashArray=list(dash) or None, **style)
        self.drawing.add(_traced(path, points))

    def area(self, shape: Any, fill: str) -> None:
        """Any shapely polygons, holes and all."""
        path = shapes.Path(fillColor=toColor(fill), strokeColor=None)
        for ring in shapely.get_rings(shapely.get_parts(shape)):
            _traced(path, shapely.get_coordinates(ring)).closePath()
        self.drawing.add(path)

    def disc(self, at: ArrayLike, radius: float, fill: str, edge: str = INK) -> None:
        x, y = np.asarray(at).round(2).tolist()
        style = {"fillColor": toColor(fill), "strokeColor": toColor(edge), "strokeWidth": 0.4}
        self.drawing.add(shapes.Circle(x, y, radius, **style))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 7,
        colour: str = INK,
        anchor: str = "start",
        *,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """`upright` text reads from the bottom up."""
        start = -_ANCHORS[anchor] * width_of(text, size, bold)
        style = {"fontName": _font(text, bold), "fontSize": size, "fillColor": toColor(colour)}
        turn = (0, 1, -1, 0) if upright else (1, 0, 0, 1)
        # A group places it exactly, as the SVG renderer rounds a string's own y.
        string = shapes.String(start, 0, text, **style)
        self.drawing.add(shapes.Group(string, transform=(*turn, round(x, 2), round(y, 2))))


def _traced(path: Any, points: ArrayLike) -> Any:
    first, *others = np.asarray(points).round(2).tolist()
    path.moveTo(*first)
    for point in others:
        path.lineTo(*point)
    return path


def width_of(text: str, size: float, bold: bool = False) -> float:
    return float(pdfmetrics.stringWidth(text, _font(text, bold), size))


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    kept = text = text[:200]
    while kept and width_of(text, size, bold) > room:
        kept = kept[:-1]
        text = kept + "…"
    return text


def _font(text: str, bold: bool) -> str:
    if text.encode("cp1252", "replace").decode("cp1252") != text:
        return _font_of_many_scripts()
    return "Helvetica-Bold" if bold else "Helvetica"


@cache
def _font_of_many_scripts() -> str:
    """The fonts that every PDF reader has can spell only Western languages."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    pdfmetrics.registerFont(TTFont("DejaVu Sans", str(file)))
    return "DejaVu Sans"


def pdf_of(sheets: Sequence[Sheet], title: str) -> bytes:
    canvas = Canvas(file := io.BytesIO(), invariant=True)
    canvas.setTitle(title)
    canvas.setAuthor("")
    canvas.setSubject("Setting-out plan")
    canvas.setCreator("TrackGen")
    canvas.setViewerPreference("PrintScaling", "None")
    for sheet in sheets:
        canvas.setPageSize((sheet.width, sheet.height))
        renderPDF.draw(sheet.drawing, canvas, 0, 0)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def svg_of(sheets: Sequence[Sheet], title: str) -> bytes:
    """Each sheet lies under the one before, at its true size."""
    width = int(np.ceil(max(sheet.width for sheet in sheets)))
    top = height = int(np.ceil(sum(sheet.height for sheet in sheets)))
    whole = shapes.Drawing(width, height)
    for sheet in sheets:
        top -= sheet.height  # type: ignore[assignment]
        whole.add(shapes.Group(*sheet.drawing.contents, transform=(1, 0, 0, 1, 0, top)))
    size = {"width": f"{width / MM:.3f}mm", "height": f"{height / MM:.3f}mm"}
    canvas = renderSVG.SVGCanvas((width, height), svgAttrs=size, fontHacks=_SVG_FONTS)
    for tag, text in ("title", title), ("desc", "Setting-out plan"):
        canvas.svg.getElementsByTagName(tag)[0].firstChild.data = text
    renderSVG.draw(whole, canvas)
    canvas.save(file := io.StringIO())
    return file.getvalue().encode()
