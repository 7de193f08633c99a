"""Inserts rows, and changes some columns of stored ones. Neither is atomic: an error says how far it came."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

import bson
import numpy as np
import numpy.typing as npt
import pyarrow as pa
from pymongo import UpdateMany, WriteConcern
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, PyMongoError

from ._decode import CODEC
from ._encode import batches, storable, values_of
from ._frames import batches_of
from ._query import Stage, is_plain, require_collection
from ._types import named, refusal

#: Rows are gathered up to these, since each command costs a sync, and each insert a segment on every shard.
_CHUNK_ROWS_MAX = 1 << 17
_CHUNK_BYTES_MAX = 12 << 20
#: The ids of this many bytes of rows fit one statement.
_UPDATE_BYTES_MAX = 1 << 20
#: Fewer rows than this with the same fields are not worth a command of their own.
_COLUMN_ROWS_MIN = 256
#: Each update statement costs a sync. Rows with values of their own share one, which searches its list for each row.
_ALIKE_ROWS_MIN = 64
_LISTED_ROWS_MAX = 256
_DUPLICATE_KEY = 11000


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


#: A table, batch or reader of Arrow, a DataFrame, a DuckDB relation, a `Query`, or a dict of arrays.
Rows: TypeAlias = ArrowStream | Mapping[str, Any] | Iterable[pa.RecordBatch]
Positions: TypeAlias = npt.NDArray[np.intp]


@dataclasses.dataclass(frozen=True)
class Inserted:
    inserted: int
    #: Rows whose `_id` was taken.
    skipped: int = 0


@dataclasses.dataclass(frozen=True)
class Updated:
    matched: int
    modified: int
    #: Rows whose `_id` no document has.
    missing: int = 0


class WriteError(PyMongoError):
    """Some rows were refused. `written` rows went in, and those after the refused ones may not have been tried.

    Each of `errors` has a `code`, an `errmsg`, and as `index` the number of its row. An update changes many rows
    with one statement, and gives the first of those.
    """

    def __init__(self, message: str, written: int = 0, errors: Iterable[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        self.written, self.errors = written, list(errors)


def insert(collection: Collection[Any], rows: Rows, *, skip_duplicates: bool = False) -> Inserted:
    """Inserts a document for each row, in no set order. A null leaves its field out.

    With `skip_duplicates`, a row whose `_id` is taken is only counted, so an insert that was cut off can be repeated.
    """
    collection, inserted, skipped, start = _plain(collection), 0, 0, 0
    for chunk in chunks(rows):
        errors: list[Mapping[str, Any]] = []
        for positions, reply in _insert_chunk(collection, chunk, skip_duplicates):
            inserted, skipped = inserted + reply["n"], skipped + reply.get("nSkipped", 0)
            errors += [own | {"index": start + int(positions[own["index"]])} for own in reply.get("writeErrors", ())]
        if errors:
            raise _refused("row", errors, inserted)
        start += len(chunk)
    return Inserted(inserted, skipped)


def update(collection: Collection[Any], rows: Rows, *, skip_missing: bool = False) -> Updated:
    """Sets each row's other columns in the document that has its `_id`. A null removes the field.

    Of rows with one `_id` the last counts. One that no document has is an error once all the others are written,
    unless `skip_missing` is set.
    """
    collection, matched, modified, missing, start = _plain(collection), 0, 0, 0, 0
    for chunk in chunks(rows, _UPDATE_BYTES_MAX):
        groups = list(_statements(chunk))
        statements = [statement for _, statement in groups]
        try:
            result = collection.bulk_write(statements, ordered=False)
        except BulkWriteError as error:
            errors = [_numbered(own, start + groups[own["index"]][0][0]) for own in error.details["writeErrors"]]
            if not errors:
                raise
            raise _refused("the statement for row", errors, matched + error.details["nMatched"]) from None
        matched, modified = matched + result.matched_count, modified + result.modified_count
        missing += max(0, sum(len(own) for own, _ in groups) - result.matched_count)
        start += len(chunk)
    if missing and not skip_missing:
        raise WriteError(f"no document has the _id of {missing} rows; the other {matched} are written", matched)
    return Updated(matched, modified, missing)


def chunks(rows: Rows, bytes_max: int = _CHUNK_BYTES_MAX) -> Iterator[pa.StructArray]:
    """The rows in order and in storable types, in pieces of a size that suits a command."""
    held: list[pa.StructArray] = []
    fullness = 0.0
    for batch in batches_of(rows):
        # Each row's share of a chunk.
        share = max(1 / _CHUNK_ROWS_MAX, batch.nbytes / max(1, len(batch)) / bytes_max)
        step = max(1, int(1 / share))
        for start in range(0, len(batch), step):
            part = storable(batch[start : start + step].to_struct_array())
            if held and (fullness + share * len(part) > 1 or part.type != held[0].type):
                yield pa.concat_arrays(held)
                held, fullness = [], 0.0
            held.append(part)
            fullness += share * len(part)
    if held:
        yield pa.concat_arrays(held)


def _plain(collection: Collection[Any]) -> Collection[Any]:
    """Counts and errors need a reply, whatever the collection's write concern is."""
    require_collection(collection)
    concern = None if collection.write_concern.acknowledged else WriteConcern()
    return collection.with_options(codec_options=CODEC, write_concern=concern)


def _numbered(error: Mapping[str, Any], row: int) -> dict[str, Any]:
    return {name: value for name, value in error.items() if name != "op"} | {"index": row}


def _refused(subject: str, errors: Iterable[Mapping[str, Any]], written: int) -> WriteError:
    errors = sorted(errors, key=lambda error: error["index"])
    first = next((error for error in errors if error["errmsg"]), errors[0])
    message = f"{subject} {first['index']} was refused with code {first['code']}: {first['errmsg']}"
    return WriteError(f"{message} ({len(errors)} errors in all, {written} rows written)", written, errors)


def _insert_chunk(
    collection: Collection[Any], chunk: pa.StructArray, skips: bool
) -> Iterator[tuple[Positions, Mapping[str, Any]]]:
    """Each reply, with the rows that its command held. A batch has one shape, so rows go by the fields they have."""
    members = dict(zip(chunk.type.names, chunk.flatten(), strict=True))
    rare: list[Positions] = []
    for positions in _by_nulls(chunk):
        if len(positions) < min(_COLUMN_ROWS_MIN, len(chunk)):
            rare.append(positions)
            continue
        rows = named({name: own for name, own in members.items() if own[positions[0]].is_valid}, len(chunk))
        for batch in batches(rows.take(positions) if len(positions) < len(chunk) else rows):
            command = {"insertColumns": collection.name, **batch, "ordered": False, "skipDuplicates": skips}
            command |= {"writeConcern": concern} if (concern := collection.write_concern.document) else {}
            yield positions, collection.database.command(command, codec_options=CODEC)
            positions = positions[batch["rows"] :]
    if rare:
        positions = np.sort(np.concatenate(rare))
        # The server explains only so many duplicates in one reply, and that tells an `_id` from another unique key.
        for own in np.split(positions, range(1000, len(positions), 1000)):
            yield own, _insert_documents(collection, values_of(chunk.take(own)), skips)


def _by_nulls(chunk: pa.StructArray) -> list[Positions]:
    """The rows, grouped by which of their fields are null."""
    nulls = [member.is_null().to_numpy(zero_copy_only=False) for member in chunk.flatten() if member.null_count]
    if not nulls:
        return [np.arange(len(chunk))]
    patterns = np.packbits(nulls, axis=0)
    order = np.lexsort(patterns)
    return np.split(order, np.flatnonzero(np.diff(patterns[:, order]).any(axis=0)) + 1)


def _insert_documents(collection: Collection[Any], documents: list[Any], skips: bool) -> Mapping[str, Any]:
    """Answers as `insertColumns` does."""
    try:
        return {"n": len(collection.insert_many(documents, ordered=False).inserted_ids)}
    except BulkWriteError as error:
        errors = error.details["writeErrors"]
        if not errors:
            raise
        kept = [
            _numbered(own, own["index"])
            for own in errors
            if not (skips and own["code"] == _DUPLICATE_KEY and own.get("keyPattern") == {"_id": 1})
        ]
        return {"n": error.details["nInserted"], "nSkipped": len(errors) - len(kept), "writeErrors": kept}


def _statements(chunk: pa.StructArray) -> Iterator[tuple[list[int], UpdateMany]]:
    """Each statement, with the rows that it changes."""
    names = [name for name in chunk.type.names if name != "_id"]
    if "_id" not in chunk.type.names or chunk.field("_id").null_count or not names:
        raise ValueError("an update needs an _id in every row, and at least one other column")
    for name in names:
        if not is_plain(name):
            raise refusal(name, "cannot be updated, as its name is empty, starts with $ or has a dot")
    documents = values_of(chunk)
    ids = [document.pop("_id") for document in documents]
    by_values: dict[bytes, list[int]] = collections.defaultdict(list)
    for row in {bson.encode({"": own}): row for row, own in enumerate(ids)}.values():
        by_values[bson.encode(documents[row])].append(row)

    by_nulls: dict[tuple[str, ...], list[int]] = collections.defaultdict(list)
    for rows in by_values.values():
        values = documents[rows[0]]
        nulls = tuple(name for name in names if name not in values)
        if len(rows) < _ALIKE_ROWS_MIN:
            by_nulls[nulls] += rows
            continue
        change = {name: own for name, own in [("$set", values), ("$unset", dict.fromkeys(nulls, 1))] if own}
        yield rows, UpdateMany({"_id": {"$in": [ids[row] for row in rows]}}, change)

    for nulls, alike in by_nulls.items():
        for start in range(0, len(alike), _LISTED_ROWS_MAX):
            rows = alike[start : start + _LISTED_ROWS_MAX]
            own_ids = [ids[row] for row in rows]
            place = {"$indexOfArray": [{"$literal": own_ids}, "$_id"]}
            values = {"$arrayElemAt": [{"$literal": [documents[row] for row in rows]}, place]}
            stages: list[Stage] = [{"$replaceWith": {"$mergeObjects": ["$$ROOT", values]}}]
            yield rows, UpdateMany({"_id": {"$in": own_ids}}, [*stages, {"$unset": nulls}] if nulls else stages)
