"""Turns a batch of `$columns` into Arrow arrays. Only listed values are visited one by one."""

import functools
import itertools
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
from bson import Binary, CodecOptions, DatetimeMS, DBRef, Decimal128, Int64, ObjectId
from bson.codec_options import DatetimeConversion

from ._geojson import has_geometry_names
from ._types import (
    DATE,
    DECIMAL_DIGITS,
    OBJECT_ID,
    ConversionError,
    below,
    conform,
    geometries_as_text,
    named,
    refusal,
    unify,
)

#: How a batch must be decoded. Not every date is a `datetime`.
CODEC: CodecOptions[dict[str, Any]] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)

#: The Arrow type and the `struct` format of each kind of number.
_NUMBERS: dict[type, tuple[pa.DataType, str]] = {
    float: (pa.float64(), "<d"),
    int: (pa.int32(), "<i"),
    Int64: (pa.int64(), "<q"),
    DatetimeMS: (DATE, "<q"),
}
_OTHERS: dict[type, pa.DataType] = {bool: pa.bool_(), str: pa.string(), bytes: pa.binary()}
_CODES = {kind.byte_width: kind for kind in (pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64())}
_ID_PARTS = np.dtype([("head", "=u4"), ("tail", ">u8")])


def decode(batch: Mapping[str, Any]) -> pa.StructArray:
    """The batch's rows, with the types that they have in this batch."""
    columns = iter(batch["columns"])
    rows = _value(batch["template"], columns, batch["rows"], "")
    if any(True for _ in columns):
        raise ConversionError("a document has two fields of one name")
    return rows


def _value(template: Any, columns: Iterator[Any], rows: int, path: str) -> pa.Array:
    kind = type(template)
    if kind is dict and path and has_geometry_names(template):
        return _geometries(template, columns, rows, path)
    if kind is dict:
        return named({name: _value(own, columns, rows, below(path, name)) for name, own in template.items()}, rows)
    if kind is list:
        return _lists([_value(item, columns, rows, path) for item in template], rows, path)
    if kind is DBRef:
        # It is a document, and has several columns.
        raise _untyped(kind, path)
    column = next(columns)
    if isinstance(column, list):
        return _listed(column, path)
    if kind is str and column is not None:
        codes = _fixed(_CODES[len(column["codes"]) // rows], rows, column["codes"])
        return pa.array(column["strings"], pa.string()).take(codes)
    if kind in _NUMBERS:
        return _numbers(template, column, rows)
    if kind is ObjectId:
        return _ids(template, column, rows)
    if kind is bool and column is not None:
        return pa.array(np.frombuffer(column, np.bool_))
    if kind is Decimal128 and column is not None:
        return _listed([Decimal128.from_bid(column[at : at + 16]) for at in range(0, len(column), 16)], path)
    return pa.repeat(_listed([template], path)[0], rows)


def _geometries(template: dict[str, Any], columns: Iterator[Any], rows: int, path: str) -> pa.Array:
    """Nested coordinates are listed, so one batch may hold both polygons and multipolygons."""
    members: dict[str, Any] = {}
    for name, own in template.items():
        if type(own) is not bytes:
            members[name] = _value(own, columns, rows, below(path, name))
            continue
        listed = next(columns)
        try:
            members[name] = _value(own, iter([listed]), rows, below(path, name))
        except ConversionError:
            members[name] = listed
    if not any(isinstance(own, list) for own in members.values()):
        return named(members, rows)
    values = zip(*(own if isinstance(own, list) else own.to_pylist() for own in members.values()), strict=True)
    return geometries_as_text((dict(zip(members, row, strict=True)) for row in values), path)


def _unsigned(data: bytes, rows: int) -> npt.NDArray[Any]:
    return np.frombuffer(data, f"<u{len(data) // rows}")


def _fixed(kind: pa.DataType, rows: int, data: Any) -> pa.Array:
    return pa.Array.from_buffers(kind, rows, [None, data if isinstance(data, pa.Buffer) else pa.py_buffer(data)], 0)


def _room(rows: int, dtype: npt.DTypeLike) -> tuple[pa.Buffer, npt.NDArray[Any]]:
    """Arrow's allocator maps memory in far larger pieces than NumPy's, so filling it costs fewer page faults."""
    buffer = pa.allocate_buffer(rows * np.dtype(dtype).itemsize)
    return buffer, np.frombuffer(buffer, dtype)


def _rounded(rows: int) -> int:
    return 1 << (rows - 1).bit_length()


@functools.lru_cache(maxsize=32)
def _repeated(value: bytes, rows: int) -> bytes:
    """Arrow's arrays never change, so batches can share the memory of a constant."""
    return value * rows


@functools.lru_cache(maxsize=8)
def _steps(step: int, rows: int) -> pa.Array:
    return pa.array(np.arange(rows + 1, dtype=np.int32) * np.int32(step))


def _numbers(template: Any, column: Any, rows: int) -> pa.Array:
    kind, form = _NUMBERS[type(template)]
    if isinstance(column, bytes):
        return _fixed(kind, rows, column)
    base = template if isinstance(template, float) else int(template)
    if column is None:
        return _fixed(kind, rows, _repeated(struct.pack(form, base), _rounded(rows)))
    buffer, numbers = _room(rows, form)
    numbers[:] = _unsigned(column["offsets"], rows)
    if base:
        numbers += base
    return _fixed(kind, rows, buffer)


def _ids(template: ObjectId, column: Any, rows: int) -> pa.Array:
    if not isinstance(column, dict):
        return _fixed(OBJECT_ID, rows, template.binary * rows if column is None else column)
    base = np.frombuffer(template.binary, _ID_PARTS)[0]
    buffer, ids = _room(rows, _ID_PARTS)
    ids["head"] = base["head"]
    ids["tail"] = np.add(_unsigned(column["offsets"], rows), base["tail"], dtype=np.uint64)
    return _fixed(OBJECT_ID, rows, buffer)


def _lists(positions: list[pa.Array], rows: int, path: str) -> pa.ListArray:
    """Arrays of one length, from a column for each position."""
    kind, width = pa.null(), len(positions)
    for position in positions:
        kind = unify(kind, position.type, path)
    positions = [conform(position, kind, path) for position in positions]
    if not positions:
        items = pa.nulls(0)
    elif (pa.types.is_floating(kind) or pa.types.is_integer(kind)) and not any(own.null_count for own in positions):
        numbers = [position.to_numpy() for position in positions]
        buffer, room = _room(rows * width, numbers[0].dtype)
        for at, own in enumerate(numbers):
            room[at::width] = own
        items = _fixed(kind, rows * width, buffer)
    else:
        items = pa.concat_arrays(positions).take(np.arange(rows * width).reshape(width, rows).T.ravel())
    return pa.ListArray.from_arrays(_steps(width, _rounded(rows))[: rows + 1], items)


def _listed(values: list[Any], path: str) -> pa.Array:
    """Decoded BSON values of any types."""
    found = dict.fromkeys(map(type, values))
    kinds = [kind for kind in found if kind is not type(None)]
    if not kinds:
        return pa.nulls(len(values))
    if len(kinds) > 1:
        parts = [_listed([value if type(value) is kind else None for value in values], path) for kind in kinds]
        common = functools.reduce(lambda left, right: unify(left, right, path), (part.type for part in parts))
        return pc.coalesce(*(conform(part, common, path) for part in parts))
    [kind] = kinds
    if kind in _OTHERS:
        return pa.array(values, _OTHERS[kind])
    if kind is DatetimeMS:
        return pa.array([None if value is None else int(value) for value in values], DATE)
    if kind in _NUMBERS:
        return pa.array(values, _NUMBERS[kind][0])
    if kind is ObjectId:
        return pa.array([value and value.binary for value in values], OBJECT_ID)
    if kind is Decimal128:
        return _decimals(values, path)
    if kind is not dict and kind is not list:
        raise _untyped(kind, path)
    nulls, filled = None, values
    if type(None) in found:
        nulls, filled = pa.array([value is None for value in values]), [value or kind() for value in values]
    inner = itertools.chain.from_iterable(filled)
    if kind is dict:
        member = {name: list(map(dict.get, filled, itertools.repeat(name))) for name in dict.fromkeys(inner)}
        try:
            return named({name: _listed(own, below(path, name)) for name, own in member.items()}, len(values), nulls)
        except ConversionError:
            if not all(value is None or has_geometry_names(value) for value in values):
                raise
        return geometries_as_text(values, path)
    ends = pa.array([0, *itertools.accumulate(map(len, filled))], pa.int32())
    return pa.ListArray.from_arrays(ends, _listed(list(inner), path), mask=nulls)


def _untyped(kind: type, path: str) -> ConversionError:
    name = "binary data with a subtype" if kind is Binary else f"a {kind.__name__}"
    return refusal(path, f"holds {name}, for which there is no Arrow type; leave it out, or convert it in a pipeline")


def _decimals(values: list[Decimal128 | None], path: str) -> pa.Array:
    numbers = [None if value is None else value.to_decimal() for value in values]
    exponents = [number.as_tuple().exponent for number in numbers if number is not None]
    scale = max(0, *(-exponent if isinstance(exponent, int) else 0 for exponent in exponents))
    try:
        return pa.array(numbers, pa.decimal128(DECIMAL_DIGITS, min(scale, DECIMAL_DIGITS)))
    except (pa.ArrowInvalid, TypeError):
        raise refusal(path, f"holds a decimal that is not finite, or needs over {DECIMAL_DIGITS} digits") from None
