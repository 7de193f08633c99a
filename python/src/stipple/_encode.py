"""Turns Arrow arrays into batches for `insertColumns`, or into BSON values. A null is a missing field."""

import decimal
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import bson
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bson import DatetimeMS, Decimal128, Int64, ObjectId

from ._geojson import GEOJSON
from ._types import DATE, OBJECT_ID, PORTABLE_ID, ConversionError, below, cast, id_bytes, named, nulls_of, refusal

_WIRE_BYTES_MAX = 16 << 20
#: The lower of the server's two limits on a batch's size as documents.
_EXPANDED_BYTES_MAX = 48_000_000
_ADDED_ID_BYTES = 17
#: The server keeps a longer array as one value.
_POSITIONS_MAX = 8

_STORED_AS = {
    **dict.fromkeys([pa.int8(), pa.int16(), pa.int32(), pa.uint8(), pa.uint16()], pa.int32()),
    **dict.fromkeys([pa.int64(), pa.uint32(), pa.uint64()], pa.int64()),
    **dict.fromkeys([pa.float16(), pa.float32(), pa.float64()], pa.float64()),
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], pa.string()),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], pa.binary()),
    **{kind: kind for kind in [pa.null(), pa.bool_(), OBJECT_ID]},
}
_TEMPLATES = {pa.bool_(): False, pa.int32(): 0, pa.int64(): Int64(0), pa.float64(): 0.0, DATE: DatetimeMS(0)}


def storable(array: pa.Array, path: str = "") -> pa.Array:
    """The same values in the types that BSON has. The other functions here take only those."""
    kind = array.type
    if pa.types.is_struct(kind):
        if kind.names == PORTABLE_ID.names:
            return _parsed_ids(array.flatten()[0], path)
        for name in kind.names:
            if "\0" in name or kind.names.count(name) > 1:
                raise refusal(below(path, name), "is there twice, or has a NUL in its name")
        members = zip(kind.names, array.flatten(), strict=True)
        return named({name: storable(own, below(path, name)) for name, own in members}, len(array), nulls_of(array))
    if pa.types.is_dictionary(kind):
        return storable(array.dictionary_decode(), path)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return cast(array, DATE, path)
    if pa.types.is_decimal(kind):
        return array
    if type(kind) in (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType):
        ends = np.append(0, np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy()))
        items = storable(array.flatten(), path)
        return pa.ListArray.from_arrays(pa.array(ends, pa.int32()), items, mask=nulls_of(array))
    if not isinstance(kind, pa.BaseExtensionType) and kind in _STORED_AS:
        return cast(array, _STORED_AS[kind], path)
    if pa.types.is_fixed_size_binary(kind):
        return cast(array, pa.binary(), path)
    raise refusal(path, f"has the type {kind}, for which there is no BSON type")


def _parsed_ids(digits: pa.Array, path: str) -> pa.Array:
    try:
        return pa.array([None if own is None else bytes.fromhex(own) for own in digits.to_pylist()], OBJECT_ID)
    except (TypeError, ValueError):
        raise refusal(path, "has an $oid that is not 24 hexadecimal digits") from None


def values_of(array: pa.Array, path: str = "") -> list[Any]:
    """Each row as pymongo writes it."""
    kind = array.type
    if kind == GEOJSON:
        try:
            return [None if text is None else json.loads(text) for text in array.flatten()[0].to_pylist()]
        except ValueError as error:
            raise refusal(path, f"has a $geojson that is not JSON: {error}") from None
    if pa.types.is_struct(kind):
        documents: list[dict[str, Any]] = [{} for _ in range(len(array))]
        for name, member in zip(kind.names, array.flatten(), strict=True):
            for document, value in zip(documents, values_of(member, below(path, name)), strict=True):
                if value is not None:
                    document[name] = value
        return _with_nulls(documents, array)
    if pa.types.is_list(kind):
        items = iter(values_of(array.flatten(), path))
        lengths = pc.list_value_length(array).fill_null(0).to_pylist()
        return _with_nulls([list(itertools.islice(items, length)) for length in lengths], array)
    values: list[Any] = (array.cast(pa.int64()) if kind == DATE else array).to_pylist()
    wrappers: dict[pa.DataType, Any] = {pa.int64(): Int64, DATE: DatetimeMS, OBJECT_ID: ObjectId}
    if (wrap := Decimal128 if pa.types.is_decimal(kind) else wrappers.get(kind)) is None:
        return values
    try:
        return [None if value is None else wrap(value) for value in values]
    except decimal.DecimalException:
        raise refusal(path, "holds a decimal of over 34 digits") from None


def _with_nulls(values: list[Any], array: pa.Array) -> list[Any]:
    if not array.null_count:
        return values
    return [value if is_valid else None for value, is_valid in zip(values, array.is_valid().to_pylist(), strict=True)]


def batches(rows: pa.StructArray) -> Iterator[dict[str, Any]]:
    """The rows in order, in as few batches as the limits allow. No top-level field may have a null."""
    outline = _Outline()
    template = outline.members(rows, "")
    batch = {"rows": len(rows), "template": template, "columns": outline.columns}
    expanded = len(rows) * (len(bson.encode(template)) + _ADDED_ID_BYTES) + outline.varying_bytes
    fullness = max(len(bson.encode(batch)) / _WIRE_BYTES_MAX, expanded / _EXPANDED_BYTES_MAX)
    if fullness <= 1:
        yield batch
    elif len(rows) == 1:
        raise ConversionError(f"a row is larger than the limit of {_WIRE_BYTES_MAX} bytes")
    else:
        step = math.ceil(len(rows) / math.ceil(fullness * 1.05))
        for start in range(0, len(rows), step):
            yield from batches(rows[start : start + step])


class _Outline:
    """Makes a template, and gathers the column of each of its values."""

    def __init__(self) -> None:
        self.columns: list[Any] = []
        #: What the rows have as documents beyond their templates.
        self.varying_bytes = 0

    def members(self, array: pa.StructArray, path: str) -> dict[str, Any]:
        members = zip(array.type.names, array.flatten(), strict=True)
        return {name: self.add(member, below(path, name)) for name, member in members}

    def add(self, array: pa.Array, path: str) -> Any:
        kind = array.type
        if pa.types.is_struct(kind) and kind != GEOJSON and not any(member.null_count for member in array.flatten()):
            return self.members(array, path)
        if pa.types.is_list(kind) and not array.flatten().null_count:
            lengths = pc.unique(pc.list_value_length(array)).to_pylist()
            if len(lengths) == 1 and lengths[0] <= _POSITIONS_MAX:
                return [self.add(pc.list_element(array, position), path) for position in range(lengths[0])]
        if kind in _TEMPLATES:
            self.columns.append(array.to_numpy(zero_copy_only=False).tobytes())
            return _TEMPLATES[kind]
        if kind == OBJECT_ID:
            self.columns.append(id_bytes(array).to_pybytes())
            return ObjectId(bytes(12))
        if kind == pa.string():
            coded = array.dictionary_encode()
            codes = coded.indices.to_numpy().astype(np.min_scalar_type(len(coded.dictionary)))
            self.columns.append({"codes": codes.tobytes(), "strings": coded.dictionary.to_pylist()})
            self.varying_bytes += pc.sum(pc.binary_length(array)).as_py()
            return ""
        self.columns.append(values_of(array, path))
        self.varying_bytes += len(bson.encode({"": self.columns[-1]}))
        return None
