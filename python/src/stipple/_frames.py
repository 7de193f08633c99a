"""Between Arrow and the containers of NumPy and pandas, where Arrow's own conversions would change values."""

import datetime
import decimal
import functools
import itertools
import math
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bson import Int64, ObjectId

from ._types import OBJECT_ID, below, conform, id_bytes, named, portable, refusal

if TYPE_CHECKING:
    import pandas as pd

_ID_DTYPE = np.dtype("V12")
_NUMBERS = {int, Int64, float}
_SCALARS = {bool, str, bytes, datetime.datetime, datetime.date, decimal.Decimal, np.datetime64}


def to_numpy(table: pa.Table) -> dict[str, Any]:
    return {name: _numpy(column) for name, column in zip(table.column_names, table.columns, strict=True)}


def _numpy(column: pa.ChunkedArray) -> Any:
    kind = column.type
    if pa.types.is_struct(kind) and kind.num_fields:
        return {field.name: _numpy(member) for field, member in zip(kind, column.flatten(), strict=True)}
    if pa.types.is_null(kind):
        return np.ma.MaskedArray(np.zeros(len(column)), True) if len(column) else np.empty(0)
    if _is_fixed(kind) and column.null_count:
        blank = pa.scalar(bytes(12) if kind == OBJECT_ID else False if kind == pa.bool_() else 0, kind)
        return np.ma.MaskedArray(_numpy(column.fill_null(blank)), column.is_null().to_numpy())
    if kind == OBJECT_ID:
        return np.frombuffer(bytearray().join(map(id_bytes, column.chunks)), _ID_DTYPE)
    if _is_fixed(kind):
        return np.require(column.to_numpy(), requirements="W")
    if hasattr(kind, "value_type") and _is_fixed(kind.value_type) and not column.null_count:
        lengths = pc.unique(pc.list_value_length(column))
        if len(lengths) == 1:
            return _numpy(pc.list_flatten(column)).reshape(len(column), lengths[0].as_py())
    # As bare bytes, ObjectIds could not be told from binary data.
    values = (value for chunk in column.chunks for value in conform(chunk, portable(kind)).to_pylist())
    return np.fromiter(values, object, len(column))


def _is_fixed(kind: pa.DataType) -> bool:
    return bool(pa.types.is_primitive(kind) and not pa.types.is_null(kind) or kind == OBJECT_ID)


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    import pandas as pd

    def series(column: pa.ChunkedArray) -> Any:
        kind = column.type
        has_own_null = pa.types.is_string(kind) or pa.types.is_timestamp(kind)
        if has_own_null or _is_fixed(kind) and kind != OBJECT_ID and not column.null_count:
            own = column.to_pandas()
            # One chunk is not copied, and its memory may be shared.
            return own.copy() if column.num_chunks == 1 else own
        return pd.arrays.ArrowExtensionArray(column)

    columns = dict(zip(table.column_names, map(series, table.columns), strict=True))
    return pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows), copy=False)


def batches_of(data: Any) -> Iterable[pa.RecordBatch]:
    """The rows of anything that can be written."""
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        levels = [name for name in data.index.names if name is not None]
        frame = data.reset_index(levels) if levels else data
        if not frame.columns.is_unique:
            raise ValueError("the frame has two columns of one name")
        data = dict(frame.items())
    if isinstance(data, Mapping):
        columns = {name: _arrow(column, name) for name, column in data.items()}
        if not all(isinstance(name, str) for name in columns):
            raise TypeError(f"the names of columns must be strings, not {list(columns)}")
        data = pa.table(columns)
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.RecordBatchReader):
        data = pa.RecordBatchReader.from_stream(data)
    for batch in data:
        if not isinstance(batch, pa.RecordBatch):
            given = f"{type(data).__name__} of {type(batch).__name__}"
            advice = "; pymongo's insert_many takes documents" if isinstance(batch, Mapping) else ""
            raise TypeError(f"rows come as Arrow data, a DataFrame or a dict of arrays, not as {given}{advice}")
        yield batch


def _arrow(column: Any, path: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, Mapping) and column:
        members = {name: _arrow(own, below(path, name)) for name, own in column.items()}
        members = {name: pa.chunked_array(own).combine_chunks() for name, own in members.items()}
        # Arrays have no way to tell a missing document from one whose members are all null.
        nulls = functools.reduce(pc.and_, (own.is_null() for own in members.values()))
        return named(members, len(nulls), nulls)
    if isinstance(column, np.ndarray) and column.ndim > 1:
        items = _arrow(column.reshape(-1, *column.shape[2:]), path)
        return pa.ListArray.from_arrays(np.arange(len(column) + 1, dtype=np.int32) * column.shape[1], items)
    if isinstance(column, np.ndarray) and column.dtype == _ID_DTYPE:
        ids = pa.Array.from_buffers(OBJECT_ID, len(column), [None, pa.py_buffer(np.ma.getdata(column).tobytes())])
        return pc.if_else(np.ma.getmaskarray(column), None, ids)
    if isinstance(column, str | bytes) or not hasattr(column, "__iter__"):
        raise refusal(path, "needs a value for each row")
    dtype = getattr(column, "dtype", None)
    try:
        # Arrow would cut NumPy's strings at a NUL.
        if dtype is None or isinstance(dtype, np.dtype) and dtype.kind in "OSU":
            return _objects(list(column) if dtype is None else column.tolist(), path)
        # By default Arrow takes a NaN of pandas for a null.
        return pa.array(column, from_pandas=False if getattr(dtype, "kind", None) == "f" else None)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise refusal(path, f"has no Arrow type: {error}") from None


def _objects(values: list[Any], path: str) -> pa.Array:
    """Arrow would bring mixed values to one type, even a time to a day or a boolean to a number."""
    values = list(map(_plain, values))
    kinds = {type(value) for value in values if value is not None}
    if float in kinds and not kinds <= _NUMBERS:
        # Among other things than numbers, a NaN is how pandas marks a gap.
        values = [None if type(value) is float and math.isnan(value) else value for value in values]
        kinds = {type(value) for value in values if value is not None}
    nulls = pa.array([value is None for value in values], pa.bool_())
    if kinds == {dict}:
        names = dict.fromkeys(name for value in values for name in value or ())
        members = {name: [value.get(name) if value else None for value in values] for name in names}
        return named({name: _objects(own, below(path, name)) for name, own in members.items()}, len(values), nulls)
    if kinds == {list}:
        ends = pa.array([0, *itertools.accumulate(len(value or ()) for value in values)], pa.int32())
        items = _objects([item for value in values for item in value or ()], path)
        return pa.ListArray.from_arrays(ends, items, mask=nulls)
    if kinds == {ObjectId}:
        return pa.array([None if value is None else value.binary for value in values], OBJECT_ID)
    if kinds <= _NUMBERS or len(kinds) == 1 and kinds <= _SCALARS:
        return pa.array(values, from_pandas=False)
    raise refusal(path, f"holds {' and '.join(sorted(kind.__name__ for kind in kinds))}, which no Arrow type does")


def _plain(value: Any) -> Any:
    """The like value of Python's own, for one of NumPy or pandas."""
    if isinstance(value, np.number | np.bool_ | np.str_ | np.bytes_) and not isinstance(value, np.timedelta64):
        return value.item()
    if isinstance(value, np.ndarray | tuple):
        return list(value)
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Timestamp) and not value.nanosecond:
            return value.to_pydatetime()
    return value
