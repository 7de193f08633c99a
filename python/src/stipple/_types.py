"""Finds one Arrow type for results of several shapes, and brings each of them to it without changing a value."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._geojson import GEOJSON, as_text, is_geometry

OBJECT_ID = pa.binary(12)
DATE = pa.timestamp("ms", "UTC")
#: An ObjectId for engines that have no type of twelve bytes. Unlike a note on a column, it survives any query.
PORTABLE_ID = pa.struct([("$oid", pa.string())])
DECIMAL_DIGITS = 38

_WIDENING = [pa.int32(), pa.int64(), pa.float64()]


class ConversionError(ValueError):
    """A value has no exact counterpart on the other side. The message names its field."""


def refusal(path: str, reason: str) -> ConversionError:
    return ConversionError(f"the field {path!r} {reason}")


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def struct_of(
    fields: Sequence[pa.Field], members: Sequence[pa.Array], rows: int, nulls: pa.Array | None = None
) -> pa.StructArray:
    """Unlike Arrow's own constructor, it keeps the count of rows that have no members."""
    if not fields:
        return pa.array([{}] * rows, pa.struct([]), mask=nulls)
    return pa.StructArray.from_arrays(members, fields=fields, mask=nulls)


def named(members: dict[str, pa.Array], rows: int, nulls: pa.Array | None = None) -> pa.StructArray:
    fields = [pa.field(name, member.type) for name, member in members.items()]
    return struct_of(fields, list(members.values()), rows, nulls)


def nulls_of(array: pa.Array) -> pa.Array | None:
    return array.is_null() if array.null_count else None


def id_bytes(ids: pa.Array) -> pa.Buffer:
    """The bytes of ObjectIds, end to end."""
    return ids.buffers()[1][ids.offset * 12 : (ids.offset + len(ids)) * 12] if len(ids) else pa.py_buffer(b"")


def unify(left: pa.DataType, right: pa.DataType, path: str = "") -> pa.DataType:
    """The narrowest type for the values of two types that results can have."""
    if left == right or pa.types.is_null(right):
        return left
    if pa.types.is_null(left):
        return right
    if left in _WIDENING and right in _WIDENING:
        return max(left, right, key=_WIDENING.index)
    if all(pa.types.is_decimal(kind) or pa.types.is_integer(kind) for kind in (left, right)):
        return pa.decimal128(DECIMAL_DIGITS, max(getattr(kind, "scale", 0) for kind in (left, right)))
    if pa.types.is_list(left) and pa.types.is_list(right):
        return pa.list_(unify(left.value_type, right.value_type, path))
    if pa.types.is_struct(left) and pa.types.is_struct(right):
        are_geometries = is_geometry(left) and is_geometry(right)
        if GEOJSON not in (left, right):
            members = {field.name: field.type for field in left}
            try:
                for field in right:
                    members[field.name] = unify(members.get(field.name, pa.null()), field.type, below(path, field.name))
                return pa.struct(members)
            except ConversionError:
                if not are_geometries:
                    raise
        if are_geometries:
            return GEOJSON
    raise refusal(path, f"holds both {left} and {right}; leave it out, or give it one type with $convert or $match")


def portable(kind: pa.DataType) -> pa.DataType:
    """The type with `PORTABLE_ID` for each ObjectId."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(portable(field.type)) for field in kind])
    if _is_list(kind):
        return pa.list_(portable(kind.value_type))
    return PORTABLE_ID if kind == OBJECT_ID else kind


def conform(array: pa.Array, target: pa.DataType, path: str = "") -> pa.Array:
    """The same values in another type. A member that a document lacks is null, and one too many is an error."""
    source = array.type
    if source == target:
        return array
    if pa.types.is_null(source):
        return pa.nulls(len(array), target)
    if source == pa.int32() and target in _WIDENING:
        # No value can change, so there is nothing to check.
        return array.cast(target)
    if source == OBJECT_ID and target == PORTABLE_ID:
        digits = pa.Array.from_buffers(pa.binary(24), len(array), [None, pa.py_buffer(id_bytes(array).hex().lower())])
        return struct_of(list(target), [digits.cast(pa.string())], len(array), nulls_of(array))
    if target == GEOJSON and is_geometry(source):
        return geometries_as_text(array.to_pylist(), path)
    if pa.types.is_struct(source) and pa.types.is_struct(target):
        return _conform_members(array, target, path)
    if isinstance(source, pa.FixedSizeListType | pa.LargeListType):
        return conform(cast(array, pa.list_(source.value_type), path), target, path)
    if pa.types.is_list(source) and _is_list(target):
        items = conform(array.values, target.value_type, path)
        return cast(pa.ListArray.from_arrays(array.offsets, items, mask=nulls_of(array)), target, path)
    if _family(source) is None or _family(source) != _family(target):
        raise refusal(path, f"holds {source}, but the schema has {target}")
    converted = cast(array, target, path)
    # Arrow lets a few casts round: to a narrower float, to a day, and between floats and decimals.
    back = cast(converted, source, path)
    is_changed = pc.and_(pc.not_equal(array, back), pc.equal(array, array))
    if pc.any(is_changed).as_py():
        raise refusal(path, f"holds {array.filter(is_changed)[0]}, which {target} cannot hold exactly")
    return converted


def geometries_as_text(geometries: Iterable[dict[str, Any] | None], path: str) -> pa.StructArray:
    try:
        return as_text(geometries)
    except (TypeError, ValueError) as error:
        raise refusal(path, f"holds geometries of several kinds, and one is not JSON: {error}") from None


def cast(array: pa.Array, target: pa.DataType, path: str) -> pa.Array:
    try:
        return array.cast(target)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        is_finer = pa.types.is_timestamp(array.type) and array.type.unit in ("us", "ns") and target == DATE
        advice = "; a date has whole milliseconds, so round it first, as with .dt.floor('ms')" if is_finer else ""
        raise refusal(path, f"does not fit {target}: {error}{advice}") from None


def _conform_members(array: pa.StructArray, target: pa.StructType, path: str) -> pa.StructArray:
    own = dict(zip(array.type.names, array.flatten(), strict=True))
    members = []
    for field in target:
        member = own.pop(field.name) if field.name in own else pa.nulls(len(array))
        if not field.nullable and member.null_count > array.null_count:
            raise refusal(below(path, field.name), "is missing or null, which the schema does not allow")
        members.append(conform(member, field.type, below(path, field.name)))
    for name in own:
        raise refusal(below(path, name), "is not in the schema")
    return struct_of(list(target), members, len(array), nulls_of(array))


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _family(kind: pa.DataType) -> str | None:
    """Values convert only within a family, so that no string is parsed and no number becomes a date."""
    families = {
        "number": (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
        "time": (pa.types.is_timestamp, pa.types.is_date),
        "text": (pa.types.is_string, pa.types.is_large_string),
        "bytes": (pa.types.is_binary, pa.types.is_large_binary),
    }
    return next((name for name, tests in families.items() if any(test(kind) for test in tests)), None)
