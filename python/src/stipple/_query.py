"""A filter or a pipeline, read as Arrow batches of one schema."""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import bson
import pyarrow as pa
from bson.raw_bson import RawBSONDocument
from pymongo.collection import Collection

from . import _frames
from ._cursor import prefetched
from ._decode import CODEC, decode
from ._types import conform, named, unify

if TYPE_CHECKING:
    import pandas as pd

Stage = Mapping[str, Any]

#: Results whose shapes alternate come in batches as small as one row, which are joined until they have this many.
_JOINED_ROWS = 4096
_JOINED_BYTES = 1 << 20


class Query:
    """A query that runs anew each time that it is read.

    `query` is a filter, as for `find`, or a pipeline. `sort`, `skip` and `limit` apply to its results. `columns` names
    the top-level fields to read, and `schema` also gives their types. Further `options`, such as `hint`, `let` and
    `maxTimeMS`, are those of `aggregate`.
    """

    def __init__(
        self,
        collection: Collection[Any],
        query: Stage | Sequence[Stage] | None = None,
        *,
        columns: Sequence[str] | None = None,
        schema: pa.Schema | None = None,
        sort: Mapping[str, int] | Sequence[tuple[str, int]] | None = None,
        skip: int = 0,
        limit: int = 0,
        **options: Any,
    ) -> None:
        if columns is not None and schema is not None:
            raise ValueError("give either columns or a schema")
        require_collection(collection)
        if isinstance(query, str):
            raise TypeError("a query is a filter as a dict, or a list of stages")
        if isinstance(columns, str):
            raise TypeError(f"columns is a list of names, such as [{columns!r}]")
        if isinstance(sort, str):
            raise TypeError(f"sort gives each field its direction, such as {{{sort!r}: 1}}")
        if "projection" in options:
            raise TypeError("name the fields to read in columns, or give a pipeline with $project")
        for name in columns or ():
            if not is_plain(name):
                raise ValueError(f"{name!r} is no top-level field; a pipeline's $project can make it one")
        self._names = schema.names if schema is not None else None if columns is None else list(columns)
        if self._names is not None and len(set(self._names)) < len(self._names):
            raise ValueError(f"a column is named twice in {self._names}")
        self._collection, self._schema, self._options = collection, schema, options
        self._stages = stages_of(query) if isinstance(query, Mapping) else list(query or ())
        self._stages += [{"$sort": dict(sort)}] if sort else []
        self._stages += [{"$skip": skip}] if skip else []
        self._stages += [{"$limit": limit}] if limit else []

    def schema(self) -> pa.Schema:
        """The schema that was given, or else the narrowest that fits every result now, which runs the query."""
        if self._schema is not None:
            return self._schema
        return self._schema_of(rows.type for rows in self._decoded(self._names, (), shapesOnly=True))

    def to_arrow(self) -> pa.Table:
        """All the results. The query runs once."""
        if self._schema is not None:
            return pa.Table.from_batches(self._scan(self._schema, self._names), self._schema)
        parts = list(self._decoded(self._names, ()))
        schema = self._schema_of(rows.type for rows in parts)
        # Each part is let go once it is converted.
        parts.reverse()
        return pa.Table.from_batches(_conformed((parts.pop() for _ in range(len(parts))), schema), schema)

    def to_batches(self) -> pa.RecordBatchReader:
        """The results as a stream, in bounded memory. One that does not fit `schema()` ends it with an error."""
        schema = self.schema()
        return pa.RecordBatchReader.from_batches(schema, self._scan(schema, self._names))

    def to_numpy(self) -> dict[str, Any]:
        """An array for each field, masked where it has nulls. Arrays of one length give a second dimension."""
        return _frames.to_numpy(self.to_arrow())

    def to_pandas(self) -> "pd.DataFrame":
        """A column that NumPy's types would change, such as integers with nulls, keeps its Arrow type."""
        return _frames.to_pandas(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)

    def _scan(
        self, schema: pa.Schema, names: Sequence[str] | None, stages: Sequence[Stage] = ()
    ) -> Iterator[pa.RecordBatch]:
        """The results of further `stages`. Without `names`, a field that is not in the schema is an error."""
        with contextlib.closing(self._decoded(names, stages)) as parts:
            yield from _conformed(parts, schema)

    def _decoded(
        self, names: Sequence[str] | None, stages: Sequence[Stage], **columns_options: bool
    ) -> Generator[pa.StructArray, None, None]:
        pipeline = [*self._stages, *stages]
        # A projection would take a dot for a path, so such fields are picked out here.
        picks = names is not None and not (names and all(map(is_plain, names)))
        if names is not None and all(map(is_plain, names)):
            # There is no projection of nothing.
            pipeline.append({"$project": {"_id": 0} | dict.fromkeys(names or ["_"], 1)})
        # The caller's codec says how to write the query, but must have no say in how batches are read.
        codec = self._collection.codec_options
        encoded: list[Stage] = [RawBSONDocument(bson.encode(stage, codec_options=codec)) for stage in pipeline]
        collection = self._collection.with_options(codec_options=CODEC)
        cursor = collection.aggregate([*encoded, {"$columns": columns_options}], **self._options)
        with contextlib.closing(prefetched(cursor)) as batches:
            for rows in map(decode, batches):
                if picks:
                    rows = named({name: rows.field(name) for name in names or () if name in rows.type.names}, len(rows))
                yield rows

    def _schema_of(self, shapes: Iterable[pa.StructType]) -> pa.Schema:
        common = pa.struct([(name, pa.null()) for name in self._names or ()])
        last = None
        for shape in shapes:
            if shape != last:
                common, last = unify(common, shape), shape
        return pa.schema(common)


def require_collection(given: object) -> None:
    """pymongo makes a collection of any attribute, so a database or a client would fail later and obscurely."""
    if not isinstance(given, Collection):
        raise TypeError(f"expected a pymongo collection, such as client.survey.points, not a {type(given).__name__}")


def is_plain(name: str) -> bool:
    """Whether a query takes the name for just one field."""
    return bool(name) and "." not in name and "\0" not in name and not name.startswith("$")


def _conformed(parts: Iterable[pa.StructArray], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    held: list[pa.StructArray] = []
    target, rows, size = pa.struct(schema), 0, 0

    def joined() -> pa.RecordBatch:
        whole = held[0] if len(held) == 1 else pa.concat_arrays(held)
        return pa.RecordBatch.from_struct_array(whole).replace_schema_metadata(schema.metadata)

    for part in parts:
        held.append(conform(part, target))
        rows += len(part)
        if rows >= _JOINED_ROWS or (size := size + held[-1].nbytes) >= _JOINED_BYTES:
            yield joined()
            held, rows, size = [], 0, 0
    if held:
        yield joined()


def stages_of(filter: Stage) -> list[Stage]:
    """A pipeline has a stage of its own for what `find` calls `$near`."""
    for path, condition in filter.items():
        if not isinstance(condition, Mapping) or not (found := {"$near", "$nearSphere"} & condition.keys()):
            continue
        operator, given = min(found), dict(condition)
        near = given.pop(operator)
        if isinstance(near, Mapping) and "$geometry" in near:
            given |= near
            near = given.pop("$geometry")
        search = {"near": near, "key": path, "query": {name: own for name, own in filter.items() if name != path}}
        search["spherical"] = operator == "$nearSphere" or isinstance(near, Mapping) and "coordinates" in near
        for name, value in given.items():
            if name not in ("$minDistance", "$maxDistance"):
                raise ValueError(f"{name} cannot stand beside {operator}")
            search[name[1:]] = value
        return [{"$geoNear": search}]
    return [{"$match": filter}] if filter else []
