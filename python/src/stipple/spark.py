"""The Spark data source `stipple`. Its tasks read ranges of `_id`, and may be run again without doubling a row."""

import collections
import dataclasses
import math
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bson
import numpy as np
import pyarrow as pa
from bson import Decimal128, ObjectId, json_util
from pymongo import MongoClient
from pymongo.collection import Collection
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._decode import CODEC
from ._encode import values_of
from ._query import Query, Stage, stages_of
from ._types import OBJECT_ID, portable
from ._write import WriteError, chunks, insert, update

__all__ = ["StippleDataSource", "register"]

_TARGET_OPTIONS = ["uri", "collection"]
_READ_OPTIONS = [*_TARGET_OPTIONS, "query", "columns", "partitions"]
_WRITE_OPTIONS = [*_TARGET_OPTIONS, "operation"]

_PARTITION_DOCUMENTS = 250_000
_PARTITIONS_MAX = 10_000
_SAMPLES_PER_PARTITION = 64
#: What these stages make of a document does not depend on the others in its collection.
_DIVISIBLE_STAGES = {
    *("$match", "$project", "$addFields", "$set", "$unset", "$replaceRoot", "$replaceWith"),
    *("$unwind", "$redact", "$lookup", "$graphLookup", "$spatialJoin"),
}
_COMPARED_ROWS_MAX = 1000

#: An `_id` that a write makes is a number for the job, one for the attempt at a task, and the row's place in it.
_JOB_BITS, _ATTEMPT_BITS, _ROW_BITS = 44, 24, 28


def register(spark: SparkSession) -> None:
    """Lets this session read and write the format `stipple`."""
    spark.dataSource.register(StippleDataSource)


class StippleDataSource(DataSource):
    """`docs/python.md` lists the options. An ObjectId is `struct<$oid: string>`."""

    @classmethod
    def name(cls) -> str:
        return "stipple"

    def schema(self) -> StructType:
        columns = [name.strip() for name in self.options["columns"].split(",")] if "columns" in self.options else None
        with self._target(_READ_OPTIONS).opened() as collection:
            found = Query(collection, self._stages(), columns=columns).schema()
        if not found.names:
            raise ValueError("the query has no results to take columns from; give the reader a schema")
        return from_arrow_schema(pa.schema(portable(pa.struct(found))))

    def reader(self, schema: StructType) -> DataSourceReader:
        stages, given = self._stages(), self.options.get("partitions")
        if given is not None and not (given.isdecimal() and 1 <= int(given) <= _PARTITIONS_MAX):
            raise ValueError(f"partitions must be a number from 1 to {_PARTITIONS_MAX}, not {given!r}")
        if "columns" in self.options and [own.strip() for own in self.options["columns"].split(",")] != schema.names:
            raise ValueError("give either columns or a schema")
        count = None if given is None else int(given)
        target = self._target(_READ_OPTIONS)
        if count != 1 and (whole := _indivisible(target, stages)):
            if count is not None:
                raise ValueError(f"{whole} can be read only as one partition")
            count = 1
        return _Reader(target, stages, to_arrow_schema(schema, timezone="UTC"), count)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        target, operation = self._target(_WRITE_OPTIONS), self.options.get("operation", "insert")
        if overwrite:
            raise ValueError("the mode overwrite is not supported; drop the collection, and append")
        if operation == "insert":
            return _Inserter(target) if "_id" in schema.names else _NamingInserter(target)
        if operation != "update":
            raise ValueError(f"operation must be insert or update, not {operation!r}")
        if "_id" not in schema.names or len(schema) < 2:
            raise ValueError("an update needs the column _id, and at least one other")
        return _Updater(target)

    def _target(self, known: Sequence[str]) -> "_Target":
        for name in self.options:
            if name.lower() not in known:
                raise ValueError(f"the option {name!r} is not one of {', '.join(known)}")
        database, _, collection = self.options.get("collection", "").partition(".")
        if not (database and collection and "uri" in self.options):
            raise ValueError("the options uri and collection are needed, the latter as DATABASE.COLLECTION")
        return _Target(self.options["uri"], database, collection)

    def _stages(self) -> list[Stage]:
        query = json_util.loads(self.options.get("query", "[]"))
        stages = stages_of(query) if isinstance(query, dict) else query
        if not isinstance(stages, list) or not all(isinstance(stage, dict) for stage in stages):
            raise ValueError("query must be a filter or a pipeline, in Extended JSON")
        return stages


@dataclasses.dataclass(frozen=True)
class _Target:
    uri: str = dataclasses.field(repr=False)
    database: str
    collection: str

    @contextmanager
    def opened(self) -> Iterator[Collection[dict[str, Any]]]:
        with MongoClient[dict[str, Any]](self.uri) as client:
            yield client[self.database].get_collection(self.collection, CODEC)


def _indivisible(target: _Target, stages: list[Stage]) -> str | None:
    """Names what would give other results for the parts of a collection than for the whole."""
    for name, options in (item for stage in stages for item in stage.items()):
        # Each part of a join would report the invalid features of the other collection.
        if name not in _DIVISIBLE_STAGES or name == "$spatialJoin" and options.get("onInvalid") == "report":
            return f"a pipeline with this {name}"
    with target.opened() as collection:
        # Any reader may ask this, but not for a view's stages.
        listed = collection.database.list_collections(
            filter={"name": collection.name}, nameOnly=True, authorizedCollections=True
        )
        return "a view" if any(own["type"] == "view" for own in listed) else None


@dataclasses.dataclass
class _Reader(DataSourceReader):
    """A document's `_id` never changes, and a query sees each match once however chunks move. So ranges of `_id` give
    each row once, which a partition for each shard would not."""

    target: _Target
    stages: list[Stage]
    schema: pa.Schema
    count: int | None

    def partitions(self) -> Sequence[InputPartition]:
        bounds = [] if self.count == 1 else self._bounds()
        if not bounds:
            return [InputPartition(bson.encode({}))]
        # A comparison matches only its own type, so the first partition also takes the ids of all other types.
        ranges = [{"$not": {"$gte": bounds[0]}}]
        ranges += [{"$gte": start, "$lt": end} for start, end in zip(bounds, bounds[1:], strict=False)]
        return [InputPartition(bson.encode({"_id": own})) for own in [*ranges, {"$gte": bounds[-1]}]]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        share = bson.decode(partition.value, CODEC)
        with self.target.opened() as collection:
            query = Query(collection, [{"$match": share}, *self.stages] if share else self.stages, schema=self.schema)
            yield from query.to_batches()

    def _bounds(self) -> list[Any]:
        """Rising ids of one type that cut the matching documents into like shares."""
        filter = self.stages[0].get("$match", {}) if self.stages else {}
        with self.target.opened() as collection:
            count = self.count or math.ceil(collection.count_documents(filter) / _PARTITION_DOCUMENTS)
            if (count := min(count, _PARTITIONS_MAX)) < 2:
                return []
            sample: list[Stage] = [{"$match": filter}, {"$sample": {"size": count * _SAMPLES_PER_PARTITION}}]
            # Grouping leaves out equal ids, which a shard key other than `_id` allows.
            rows = collection.aggregate([*sample, {"$group": {"_id": "$_id"}}, {"$sort": {"_id": 1}}])
            by_type = collections.defaultdict(list)
            for row in rows:
                if (kind := _comparable_type(row["_id"])) is not None:
                    by_type[kind].append(row["_id"])
        ids = max(by_type.values(), key=len, default=[])
        return [ids[at] for at in sorted({len(ids) * share // count for share in range(1, count)} - {0})]


def _comparable_type(value: object) -> type | None:
    """The same for values that a filter compares with each other. None for those that make no bound."""
    if isinstance(value, bool | Decimal128):
        return None
    if isinstance(value, int | float):
        return None if math.isnan(value) else float
    return type(value) if type(value) in (ObjectId, str, bson.DatetimeMS, dict) else None


@dataclasses.dataclass
class _Done(WriterCommitMessage):
    attempt: int = 0


@dataclasses.dataclass
class _Updater(DataSourceArrowWriter):
    target: _Target

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        with self.target.opened() as collection:
            update(collection, iterator)
        return _Done()


@dataclasses.dataclass
class _Inserter(DataSourceArrowWriter):
    """For rows that have ids. One that is stored already, as by an earlier attempt, must have the same values."""

    target: _Target

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        with self.target.opened() as collection:
            for rows in chunks(iterator):
                if rows.field("_id").null_count:
                    raise ValueError("a row has a null _id, so it could not be told from its copy after a retry")
                if insert(collection, pa.RecordBatch.from_struct_array(rows), skip_duplicates=True).skipped:
                    for start in range(0, len(rows), _COMPARED_ROWS_MAX):
                        _require_stored(collection, values_of(rows[start : start + _COMPARED_ROWS_MAX]))
        return _Done()


def _require_stored(collection: Collection[dict[str, Any]], documents: Sequence[Mapping[str, Any]]) -> None:
    # Encoding puts `_id` first on both sides.
    stored = set(map(bson.encode, collection.find({"_id": {"$in": [document["_id"] for document in documents]}})))
    for document in documents:
        if bson.encode(document) not in stored:
            raise WriteError(f"the _id {document['_id']!r} is taken by a document with other values")


class _NamingInserter(DataSourceArrowWriter):
    """For rows without ids. A retry may get its rows in another order, so no id can stand for one row in both attempts.

    Each attempt numbers its rows in a range of its own instead, and the job ends by deleting all the ranges but those
    of the attempts that Spark took.
    """

    def __init__(self, target: _Target) -> None:
        self.target = target
        with target.opened() as collection:
            while True:
                self.job = secrets.randbelow((1 << _JOB_BITS) - 1)
                if collection.find_one(self._attempts(0, 1 << _ATTEMPT_BITS), {"_id": 1}) is None:
                    break

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        context = TaskContext.get()
        assert context is not None, "Spark writes only in tasks"
        attempt = context.taskAttemptId() % (1 << _ATTEMPT_BITS)
        with self.target.opened() as collection:
            insert(collection, self._named(iterator, attempt))
        return _Done(attempt)

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        taken = sorted(message.attempt for message in messages if isinstance(message, _Done))
        gaps = zip([0, *(attempt + 1 for attempt in taken)], [*taken, 1 << _ATTEMPT_BITS], strict=True)
        with self.target.opened() as collection:
            for start, end in gaps:
                if start < end:
                    collection.delete_many(self._attempts(start, end))

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        self.commit([])

    def _first_id(self, attempt: int) -> bytes:
        return (((self.job << _ATTEMPT_BITS) + attempt) << _ROW_BITS).to_bytes(12)

    def _attempts(self, start: int, end: int) -> dict[str, Any]:
        return {"_id": {"$gte": ObjectId(self._first_id(start)), "$lt": ObjectId(self._first_id(end))}}

    def _named(self, batches: Iterator[pa.RecordBatch], attempt: int) -> Iterator[pa.RecordBatch]:
        first, start = np.frombuffer(self._first_id(attempt), ">u4"), 0
        for batch in batches:
            if start + len(batch) > 1 << _ROW_BITS:
                raise ValueError(f"a partition without _id may have at most {1 << _ROW_BITS} rows")
            words = np.tile(first, (len(batch), 1))
            words[:, 2] += np.arange(start, start + len(batch), dtype=np.uint32)
            start += len(batch)
            yield batch.add_column(0, "_id", pa.Array.from_buffers(OBJECT_ID, len(batch), [None, pa.py_buffer(words)]))
