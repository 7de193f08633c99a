"""Reads Stipple's queries as Arrow, NumPy or pandas, and writes those back. A value converts exactly, or is refused.

`stipple.duckdb` and `stipple.spark` need the extras of those names.
"""

from ._geojson import GEOJSON
from ._query import Query
from ._types import OBJECT_ID, ConversionError
from ._write import Inserted, Updated, WriteError, insert, update

__all__ = ["GEOJSON", "OBJECT_ID", "ConversionError", "Inserted", "Query", "Updated", "WriteError", "insert", "update"]
