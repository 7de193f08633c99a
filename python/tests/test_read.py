"""Queries as Arrow, NumPy and pandas, against the documents that pymongo finds."""

import json
import math
import random
import time
import uuid
from decimal import Decimal

import bson
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bson import Binary, DatetimeMS, DBRef, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp
from pymongo.errors import OperationFailure

from samples import by_id, documents, plain
from stipple import GEOJSON, OBJECT_ID, ConversionError, Query, insert


@pytest.fixture(scope="module")
def mixed(sharded):
    """Segments of a few shapes and of many, and rows in the memtable."""
    collection, whole = sharded(), documents(1500, missing=0)
    collection.insert_many({name: own[name] for name in ("_id", "i", "x", "word", "ref", "nested")} for own in whole)
    collection.insert_many(own | {"_id": own["_id"] + 2000} for own in documents(500))
    collection.insert_many(own | {"_id": own["_id"] + 3000} for own in documents(20, seed=2))
    return collection


def test_every_shape_comes_in_one_schema(mixed):
    table, streamed = Query(mixed).to_arrow(), Query(mixed).to_batches().read_all()
    table.validate(full=True)
    assert by_id(table.to_pylist()) == by_id(streamed.to_pylist()) == by_id(mixed.find())
    types = {field.name: field.type for field in streamed.schema if field.name not in ("nested", "parts")}
    assert types == {
        "_id": pa.int32(),
        "i": pa.int32(),
        "big": pa.int64(),
        "x": pa.float64(),
        "flag": pa.bool_(),
        "word": pa.string(),
        "time": pa.timestamp("ms", "UTC"),
        "ref": OBJECT_ID,
        "blob": pa.binary(),
        "pair": pa.list_(pa.float64()),
        "tags": pa.list_(pa.string()),
    }


def test_nested_values_keep_their_gaps(collection):
    draw = random.Random(1)
    part = pa.struct({"n": pa.int64(), "x": pa.float64(), "tags": pa.list_(pa.string())})
    schema = pa.schema({"_id": pa.int64(), "items": pa.list_(pa.struct({"main": part, "spares": pa.list_(part)}))})

    def value(kind):
        if draw.random() < 0.1:
            return None
        if pa.types.is_struct(kind):
            return {field.name: value(field.type) for field in kind if draw.random() < 0.7}
        if pa.types.is_list(kind):
            return [value(kind.value_type) for _ in range(draw.randrange(4))]
        return draw.choice(["", "a"] if kind == pa.string() else [0, -(2**31), 2**31 - 1])

    documents = [{"_id": at, "items": value(schema.field("items").type)} for at in range(300)]
    collection.insert_many(documents)
    for count in (1, 5, 300):
        found = Query(collection, {"_id": {"$lt": count}}, schema=schema).to_arrow()
        assert found.sort_by("_id") == pa.Table.from_pylist(documents[:count], schema)


def test_a_find_and_a_pipeline_keep_their_order(mixed):
    filter, order = {"i": {"$gt": 0}}, [("word", -1), ("_id", 1)]
    found = Query(mixed, filter, columns=["word", "x", "absent"], sort=order, skip=5, limit=700).to_arrow()
    assert found.column_names == ["word", "x", "absent"] and found.num_rows == 700
    assert plain(found.to_pylist()) == plain(
        list(mixed.find(filter, {"_id": 0, "word": 1, "x": 1}, 5, 700, sort=order))
    )
    pipeline = [{"$group": {"_id": "$i", "words": {"$max": "$tags"}, "n": {"$sum": "$$step"}}}, {"$sort": {"_id": 1}}]
    groups = pa.table(Query(mixed, pipeline, let={"step": 2}))
    assert plain(groups.to_pylist()) == plain(list(mixed.aggregate(pipeline, let={"step": 2}))) and len(groups) == 8


def test_no_rows_and_no_columns(mixed):
    assert Query(mixed, {"i": 99}).to_arrow().shape == (0, 0)
    assert Query(mixed, {"i": 99}, columns=["x"]).to_numpy()["x"].shape == (0,)
    assert Query(mixed, columns=[]).to_arrow().shape == (2020, 0)


def test_a_nearest_search_is_a_filter_too(sharded):
    points = sharded({"Loc": "2d"})
    insert(points, {"Loc": np.random.default_rng(1).uniform(-50, 50, (300, 2)), "n": np.arange(300)})
    for condition in [{"$near": [3, 4], "$maxDistance": 20}, {"$nearSphere": [3, 4]}]:
        filter = {"Loc": condition, "n": {"$gt": 50}}
        expected = plain(list(points.find(filter, limit=40)))
        assert Query(points, filter, limit=40).to_arrow().to_pylist() == expected and len(expected) > 9


@pytest.mark.parametrize("span", [0, 200, 60_000, 2**31, 2**62])
def test_numbers_and_ids_of_every_span(collection, span):
    steps = [span * at // 2999 for at in range(3000)]
    stored = [
        {
            "_id": at,
            "int": 2**31 - 1 - min(step, 2**32 - 1),
            "long": Int64(step - 2**63),
            "date": DatetimeMS(2**62 - step),
            "id": ObjectId((2**96 - 1 - step).to_bytes(12)),
            "text": str(step),
        }
        for at, step in enumerate(steps)
    ]
    collection.insert_many(stored)
    table = Query(collection).to_arrow().sort_by("_id")
    assert table["date"].cast(pa.int64()).to_pylist() == [int(own.pop("date")) for own in stored]
    assert table.drop_columns("date").to_pylist() == plain(stored)


def test_decimals_take_the_scale_that_all_need(collection):
    values = [Decimal128("1.5"), Decimal128("-0.125"), Decimal128("1E+3"), 7, None]
    collection.insert_many({"_id": at, "v": value} for at, value in enumerate(values))
    column = Query(collection, sort={"_id": 1}).to_arrow()["v"]
    assert column.type == pa.decimal128(38, 3)
    assert column.to_pylist() == [Decimal("1.5"), Decimal("-0.125"), 1000, 7, None]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, "one"], "'v' holds both"),
        ([True, 1], "'v' holds both"),
        ([{"a": [1]}, {"a": 1}], "'v.a' holds both"),
        ([[1, "one"]], "'v' holds both"),
        ([[{"a": 1}, {"a": "one"}]], "'v.a' holds both"),
        ([Int64(2**53 + 1), 0.5], "'v' does not fit double"),
        ([[Int64(2**53 + 1), 0.5]], "'v' does not fit double"),
        ([Decimal128("NaN")], "not finite"),
        ([Decimal128("1E+50")], "over 38 digits"),
        ([Binary.from_uuid(uuid.UUID(int=1))], "with a subtype"),
        ([Regex("a")], "a Regex"),
        ([Timestamp(1, 1)], "a Timestamp"),
        ([MinKey()], "a MinKey"),
        ([DBRef("a", 1)], "a DBRef"),
    ],
)
def test_what_no_column_holds_is_refused_by_its_field(client, values, message):
    client.tests.one.replace_one({}, {"v": values}, upsert=True)
    with pytest.raises(ConversionError, match=message):
        Query(client.tests.one, [{"$unwind": "$v"}]).to_arrow()


RING = [[0, 0], [1 / 3, 0], [0, 1], [0, 0]]
POINT = {"type": "Point", "coordinates": [1.5, 2]}
POLYGON = {"type": "Polygon", "coordinates": [RING]}
MULTIPOLYGON = {"type": "MultiPolygon", "coordinates": [[RING], [RING]]}


@pytest.mark.parametrize(
    "shapes",
    [
        [POINT, POLYGON],
        [POLYGON, MULTIPOLYGON],
        [POINT, MULTIPOLYGON, POLYGON, {"type": "GeometryCollection", "geometries": [POINT, POLYGON]}],
    ],
)
def test_geometries_of_several_kinds_come_as_text_and_go_back_as_geometries(sharded, shapes):
    source, copy = sharded(), sharded()
    stored = [{"_id": at, "location": shape, "all": shapes} for at, shape in enumerate(shapes * 9)] + [{"_id": 99}]
    source.insert_many(stored)
    assert Query(source, {"location.type": "Polygon"}).schema().field("location").type.names == ["type", "coordinates"]
    table = Query(source).to_batches().read_all().sort_by("_id")
    assert table.schema.field("location").type == GEOJSON
    assert [json.loads(own["$geojson"]) for own in table["location"].to_pylist()[:-1]] == shapes * 9
    insert(copy, table[:5])
    insert(copy, Query(source, {"_id": {"$gte": 5}}).to_numpy())
    assert list(copy.find(sort=[("_id", 1)])) == stored


def test_a_schema_picks_fields_and_converts_them_exactly(collection):
    collection.insert_one({"a": 3.0, "b": 0.1, "c": [1, 2], "d": {"e": 1, "f": 2}, "t": DatetimeMS(5), "x.y": 300})
    schema = pa.schema({"c": pa.list_(pa.float32(), 2), "a": pa.uint8(), "x.y": pa.int16(), "z": pa.string()})
    table = Query(collection, schema=schema).to_arrow()
    assert table.schema == schema and table.to_pylist() == [{"c": [1, 2], "a": 3, "x.y": 300, "z": None}]
    for field, message in [
        (pa.field("b", pa.int32()), "'b' does not fit"),
        (pa.field("b", pa.float32()), "'b' holds 0.1"),
        (pa.field("a", pa.string()), "'a' holds double"),
        (pa.field("x.y", pa.int8()), "'x.y' does not fit"),
        (pa.field("c", pa.list_(pa.int32(), 3)), "'c' does not fit"),
        (pa.field("t", pa.date32()), "'t'"),
        (pa.field("d", pa.struct({"e": pa.int32()})), "'d.f' is not in the schema"),
        (pa.field("z", pa.int32(), nullable=False), "'z' is missing"),
    ]:
        with pytest.raises(ConversionError, match=message):
            Query(collection, schema=pa.schema([field])).to_arrow()


def test_a_stream_fails_at_a_field_that_came_after_its_schema(collection):
    collection.insert_one({"a": 1})
    reader = Query(collection).to_batches()
    collection.insert_one({"a": 2, "late": 1})
    with pytest.raises(ConversionError, match="'late' is not in the schema"):
        reader.read_all()


def test_a_schema_is_found_without_reading_every_row(collection, reads):
    insert(collection, {"x": np.arange(30_000), "word": ["a", "b"] * 15_000})
    collection.insert_one({"x": 0.5, "rare": True})
    reads.clear()
    schema = Query(collection).schema()
    assert (schema.field("x").type, schema.field("rare").type) == (pa.float64(), pa.bool_())
    assert reads.rows < 100


def test_bad_queries_are_refused(mixed):
    with pytest.raises(OperationFailure, match="nonsense"):
        Query(mixed, {"i": {"$nonsense": 1}}).to_arrow()
    with pytest.raises(ValueError, match="top-level"):
        Query(mixed, columns=["nested.x"])
    with pytest.raises(ValueError, match="twice"):
        Query(mixed, columns=["x", "x"])
    for name in ["query", "columns", "sort", "projection"]:
        with pytest.raises(TypeError, match="columns" if name == "projection" else name):
            Query(mixed, **{name: "x"})
    for other in [mixed.database, mixed.full_name]:
        with pytest.raises(TypeError, match="pymongo collection"):
            Query(other)


def test_an_abandoned_stream_closes_its_cursor(client, collection):
    # Shapes alternate, so these are far more batches than are fetched ahead.
    collection.insert_many({"_id": at, "ab"[at % 2]: "x" * 10_000} for at in range(400))
    reader = Query(collection, sort={"_id": 1}, batchSize=10).to_batches()
    reader.read_next_batch()

    def open_cursors():
        return client.admin.command("serverStatus")["metrics"]["cursor"]["open"]["total"]

    assert open_cursors() == 1
    del reader
    deadline = time.monotonic() + 30
    while open_cursors():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_callers_codec_writes_the_query_but_does_not_read_the_batches(collection):
    codec = bson.CodecOptions(document_class=bson.SON, uuid_representation=bson.UuidRepresentation.STANDARD)
    own = collection.with_options(codec_options=codec)
    own.insert_many([{"key": uuid.UUID(int=at), "inner": {"n": at}} for at in range(3)])
    found = Query(own, {"key": uuid.UUID(int=2)}, columns=["inner"]).to_arrow()
    assert found.to_pylist() == [{"inner": {"n": 2}}]


def test_numpy_and_pandas_keep_nulls_apart_from_values(collection):
    big, zeros = 2**62 + 1, ObjectId(b"\x01" + bytes(11))
    collection.insert_many(
        [
            {"_id": zeros, "n": big, "x": math.nan, "at": [1, 2.5], "in": {"k": 1}, "s": "a", "c": 7},
            {"_id": ObjectId(b"\x02" * 12), "at": [3, 4], "in": {"k": 2}, "c": 7},
        ]
    )
    query = Query(collection, sort={"_id": 1})
    arrays = query.to_numpy()
    assert arrays["_id"][0].tobytes() == zeros.binary and arrays["n"].tolist() == [big, None]
    assert arrays["x"].mask.tolist() == [False, True] and math.isnan(arrays["x"][0])
    assert arrays["at"].tolist() == [[1, 2.5], [3, 4]] and arrays["at"].shape == (2, 2)
    assert arrays["in"]["k"].tolist() == [1, 2] and arrays["s"].tolist() == ["a", None]
    frame = query.to_pandas()
    assert frame["n"][0] == big and frame["n"][1] is pd.NA and frame["c"].dtype == np.int32

    # Batches share the memory of constants, which a caller must not be able to reach.
    constant = Query(collection, columns=["c"], limit=1)
    constant.to_numpy()["c"][0] = 0
    frame = constant.to_pandas()
    frame.loc[0, "c"] = 1
    assert constant.to_arrow()["c"].to_pylist() == [7]
