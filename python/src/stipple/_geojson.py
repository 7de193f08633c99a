"""Geometries of several kinds nest their coordinates to different depths. They go as text, which holds them all."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

#: The member's name tells it from any other string, in every engine, so that it is written back as a geometry.
GEOJSON = pa.struct([("$geojson", pa.string())])


def has_geometry_names(names: Collection[str]) -> bool:
    return "type" in names and ("coordinates" in names or "geometries" in names)


def is_geometry(kind: pa.DataType) -> bool:
    return bool(kind == GEOJSON or pa.types.is_struct(kind) and has_geometry_names(kind.names))


def as_text(geometries: Iterable[dict[str, Any] | None]) -> pa.StructArray:
    """Raises `ValueError` or `TypeError` for a value that JSON lacks."""

    def text(geometry: dict[str, Any]) -> str:
        return json.dumps(_as_stored(geometry), separators=(",", ":"), allow_nan=False)

    return pa.array([None if own is None else (text(own),) for own in geometries], GEOJSON)


def _as_stored(geometry: Any) -> Any:
    """A struct has a null for each member that only other rows have. A collection's parts may be text already."""
    if not isinstance(geometry, dict):
        return geometry
    if geometry.get("$geojson") is not None:
        return json.loads(geometry["$geojson"])
    members = {name: _as_stored(own) for name, own in geometry.items() if own is not None}
    if isinstance(parts := members.get("geometries"), list):
        members["geometries"] = list(map(_as_stored, parts))
    return members
