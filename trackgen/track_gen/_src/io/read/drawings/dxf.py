"""The visible outlines in the model space of a DXF file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit, size_of
from track_gen._src.io.read.drawings.drawing import Drawing, Stroke

_OUTLINES = {"LINE", "LWPOLYLINE", "POLYLINE", "CIRCLE", "ARC", "ELLIPSE", "SPLINE", "SOLID"}
_MOST_ENTITIES = 200_000


def read_dxf(path: Path) -> Drawing:
    try:
        import ezdxf
        from ezdxf import units
    except ImportError:
        raise Fault("DXF files need the dxf extra: pip install 'trackgen-workbench[dxf]'") from None

    check_limit("text_bytes", size_of(path))
    strokes, count = [], 0
    try:
        document = ezdxf.readfile(path)  # type: ignore[attr-defined]
        hidden = {
            layer.dxf.name.lower()
            for layer in document.layers
            if layer.is_off() or layer.is_frozen()
        }
        for seen, (entity, layer) in enumerate(_exploded(document.modelspace(), "0", 0)):
            if seen > _MOST_ENTITIES:
                raise Fault(f"has over {_MOST_ENTITIES:,} entities, which is the limit")
            if layer.lower() not in hidden and not entity.dxf.get("invisible"):
                for points in _flattened(entity):
                    strokes.append(Stroke(points, (layer,)))
                    check_limit("points", count := count + len(points))
        unit = units.conversion_factor(document.units, units.M) if document.units else None  # type: ignore[arg-type]
    except Fault:
        raise
    except Exception as error:  # a damaged file makes ezdxf raise nearly anything
        raise Fault(f"not valid DXF: {str(error).strip() or 'it is cut short':.120}") from None
    return Drawing(strokes, unit)


def _exploded(entities: Iterable[Any], inherited: str, depth: int) -> Iterator[tuple[Any, str]]:
    """Blocks give way to what is in them. There, layer 0 stands for the block's own layer."""
    if depth > LIMITS["nesting"]:
        raise Fault(f"its blocks are nested more than {LIMITS['nesting']} levels deep")
    for entity in entities:
        layer = inherited if entity.dxf.get("layer", "0") == "0" else entity.dxf.layer
        if entity.dxftype() == "INSERT":
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield copy, layer
                yield from _exploded(copy.virtual_entities(), layer, depth + 1)
        elif entity.dxftype() == "MLINE":
            yield from _exploded(entity.virtual_entities(), layer, depth + 1)
        else:
            yield entity, layer


def _flattened(entity: Any) -> Iterator[Any]:
    from ezdxf.path import from_hatch, make_path

    if entity.dxftype() == "HATCH":
        paths = list(from_hatch(entity))
    elif entity.dxftype() == "POLYLINE" and not (entity.is_2d_polyline or entity.is_3d_polyline):
        return  # a mesh
    else:
        paths = [make_path(entity, segments=4)] if entity.dxftype() in _OUTLINES else []
    for path in (part for whole in paths for part in whole.sub_paths() if len(part)):
        size = np.ptp([corner.xyz[:2] for corner in path.control_vertices()], axis=0).max()
        if not np.isfinite(size):
            raise Fault(f"its {entity.dxftype()} has a coordinate that is not a number")
        if size:
            yield np.array([corner.xyz[:2] for corner in path.flattening(1e-4 * size, 2)])
