"""Inserts and updates, against the documents that pymongo then finds."""

import datetime
import math
from decimal import Decimal

import bson
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bson import Decimal128, Int64, ObjectId

from samples import EPOCH, by_id, documents
from stipple import ConversionError, Inserted, Query, Updated, WriteError, insert, update


@pytest.mark.parametrize("missing", [0, 0.01, 0.15])
def test_what_is_read_can_be_written_in_each_form(sharded, missing):
    source, stored = sharded(), documents(400, missing=missing)
    source.insert_many(stored)
    query = Query(source)
    table = query.to_arrow().combine_chunks()
    slices = (batch[start : start + 77] for batch in table.to_batches() for start in range(0, 400, 77))
    for rows in [table, slices, query.to_pandas().set_index("_id")]:
        copy = sharded()
        assert insert(copy, rows) == Inserted(400)
        assert by_id(copy.find()) == by_id(stored)
    copy, names = sharded(), ["_id", "big", "x", "flag", "word", "time", "ref", "blob", "pair", "tags"]
    insert(copy, Query(source, columns=names).to_numpy())
    assert by_id(copy.find()) == by_id(source.find({}, names))


TYPES = [
    (pa.array([255], pa.uint8()), 255),
    (pa.array([1], pa.uint32()), Int64(1)),
    (pa.array([1], pa.int64()), Int64(1)),
    (pa.array([0.5], pa.float32()), 0.5),
    (pa.array([-2000], pa.timestamp("us", "Asia/Tokyo")), EPOCH - datetime.timedelta(milliseconds=2)),
    (pa.array([1], pa.date32()), EPOCH + datetime.timedelta(days=1)),
    (pa.array(["é"], pa.large_string()), "é"),
    (pa.array(["é"], pa.string_view()), "é"),
    (pa.array(["é"]).dictionary_encode(), "é"),
    (pa.array(["é" * 5000]), "é" * 5000),
    (pa.array([b"a" * 12]), b"a" * 12),
    (pa.array([b"a" * 12], pa.binary(12)), ObjectId(b"a" * 12)),
    (pa.array([{"$oid": "61" * 12}]), ObjectId(b"a" * 12)),
    (pa.array([Decimal("1.50")]), Decimal128("1.50")),
    (pa.array([[1, None]], pa.large_list(pa.int8())), [1, None]),
    (pa.array([[[1.5], []]]), [[1.5], []]),
    (pa.array([{"a": None, "b": [True]}]), {"b": [True]}),
    (pa.array([{}]), {}),
]


def test_each_arrow_type_is_stored_as_its_bson_type(collection):
    columns = {f"f{at}": array for at, (array, _) in enumerate(TYPES)}
    expected = {f"f{at}": value for at, (_, value) in enumerate(TYPES)}
    insert(collection, {"_id": pa.array([1], pa.int32()), **columns})
    collection.insert_one({"_id": 2})
    update(collection, {"_id": [2], **columns})
    for own in (1, 2):
        found = collection.find_one(own)
        assert len(found) == len(expected) + 1
        assert bson.encode({name: found[name] for name in expected}) == bson.encode(expected)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**63], pa.uint64()),
        pa.array([1], pa.timestamp("ns")),
        pa.array([Decimal("1" * 35)]),
        pa.array([1], pa.duration("s")),
        pa.array([{"$oid": "12"}]),
        [1, "one"],
        [1.5, True],
        ["a", b"b"],
        [[datetime.date(2020, 1, 1)], [datetime.datetime(2020, 1, 1, 5)]],
        [bson.Binary(b"a", 5)],
        [2**60 + 1, 0.5],
        "text",
    ],
)
def test_a_value_that_would_change_is_refused_by_its_field(client, column):
    with pytest.raises(ConversionError, match="'odd'"):
        insert(client.tests.refused, {"odd": column})
    assert client.tests.refused.count_documents({}) == 0


def test_a_frame_keeps_its_nans_and_may_hold_pymongos_ids(collection):
    ids = [ObjectId(), ObjectId()]
    insert(collection, pd.DataFrame({"_id": ids, "x": [math.nan, 1.0], "s": ["a", None]}))
    assert by_id(collection.find()) == by_id([{"_id": ids[0], "x": math.nan, "s": "a"}, {"_id": ids[1], "x": 1.0}])


def test_objects_keep_their_nans_and_nuls(collection):
    frame = pd.DataFrame({"_id": [1, 2], "x": [math.nan, pd.NA], "v": [[1, math.nan], math.nan]}, dtype=object)
    insert(collection, frame)
    update(collection, {"_id": [1, 2], "s": np.array(["a\0b", ""]), "b": np.array([b"a\0b", b""])})
    first = {"_id": 1, "x": math.nan, "v": [1.0, math.nan], "s": "a\0b", "b": b"a\0b"}
    assert by_id(collection.find()) == by_id([first, {"_id": 2, "s": "", "b": b""}])


def test_numpys_objects_keep_their_types(sharded):
    source, copy = sharded(), sharded()
    stored = [{"_id": 1, "ids": [ObjectId(), None], "empty": {}}, {"_id": 2, "ids": [], "inner": {"a": 1}}, {"_id": 3}]
    source.insert_many(stored)
    insert(copy, Query(source).to_numpy())
    assert list(copy.find(sort=[("_id", 1)])) == stored


def test_rows_past_the_limits_of_a_batch_are_split(client):
    collection = client.tests.large
    assert insert(collection, {"n" * 2500: np.zeros(110_000, bool)}).inserted == 110_000
    texts = pa.DictionaryArray.from_arrays([0, 1, 2, 0], [letter * 6_000_000 for letter in "abc"])
    assert insert(collection, {"text": texts}).inserted == 4
    assert collection.count_documents({}) == 110_004
    with pytest.raises(ConversionError, match="larger than the limit"):
        insert(collection, {"text": ["x" * (17 << 20)]})


def test_a_string_can_be_the_shard_key(sharded):
    collection, names = sharded({"sensor": "hashed"}), [f"s{at % 50}" for at in range(6000)]
    insert(collection, {"sensor": names, "n": np.arange(6000)})
    assert sorted(own["n"] for own in collection.find({"sensor": "s7"})) == list(range(7, 6000, 50))
    assert all(own["count"] for own in collection.database.command("collStats", collection.name)["shards"].values())


def test_duplicates_are_errors_by_row_or_are_skipped(collection):
    # The rows with a null are too few for a batch of their own, and go as documents.
    rows = {"_id": np.arange(1000), "v": [None if at % 100 == 0 else at for at in range(1000)]}
    collection.insert_many([{"_id": 300}, {"_id": 555}])
    with pytest.raises(WriteError, match="row 300 was refused with code 11000") as refusal:
        insert(collection, rows)
    assert ([own["index"] for own in refusal.value.errors], refusal.value.written) == ([300, 555], 998)
    collection.delete_many({"_id": {"$in": [0, 1]}})
    assert insert(collection, rows, skip_duplicates=True) == Inserted(2, skipped=998)


def test_only_a_taken_id_is_skipped(client):
    collection = client.tests.unique
    collection.create_index("key", unique=True)
    collection.insert_many([{"_id": -1, "key": 0}, {"_id": -2, "key": 1}])
    with pytest.raises(WriteError) as refusal:
        insert(collection, {"_id": range(400), "key": range(400), "v": [None, *range(399)]}, skip_duplicates=True)
    assert [own["index"] for own in refusal.value.errors] == [0, 1]


def test_an_update_changes_only_its_columns(sharded):
    points, rng = sharded({"Loc": "2d"}), np.random.default_rng(1)
    insert(points, {"Loc": rng.uniform(0, 9, (900, 2)), "n": np.arange(900), "kind": np.zeros(900, np.int32)})
    expected = list(points.find(sort=[("n", 1)]))
    ids = Query(points, {"n": {"$lt": 600}}, sort={"n": 1}).to_numpy()["_id"]
    kinds, heights = [[None, 1, 2][at % 3] for at in range(600)], [None, *rng.random(299)]
    assert update(points, {"_id": ids, "kind": kinds}) == Updated(600, 600)
    assert update(points, {"_id": ids, "kind": kinds}) == Updated(600, 0)
    assert update(points, {"_id": ids[:1], "height": [{"old": 1}]}) == Updated(1, 1)
    for modified in (300, 0):
        assert update(points, {"_id": ids[:300], "height": heights, "note": ["$n"] * 300}) == Updated(300, modified)
    for document, kind in zip(expected, kinds, strict=False):
        document.update(kind=kind) if kind else document.pop("kind")
    for document, height in zip(expected, heights, strict=False):
        document.update({"height": height} if height else {}, note="$n")
    assert list(points.find(sort=[("n", 1)])) == expected
    with pytest.raises(WriteError, match="row 0 was refused with code 66"):
        update(points, {"_id": ids[:1], "Loc": [[1.0, 1.0]]})


def test_a_common_mistake_is_told_its_remedy(collection):
    with pytest.raises(TypeError, match="list of dict; pymongo's insert_many"):
        insert(collection, [{"a": 1}])
    with pytest.raises(TypeError, match="pymongo collection"):
        insert(collection.database, {"a": [1]})
    frame = pd.DataFrame({"at": [pd.Timestamp("2024-01-01 00:00:00.000001")]})
    with pytest.raises(ConversionError, match="floor"):
        insert(collection, frame)
    assert insert(collection, {"at": frame["at"].dt.floor("ms")}).inserted == 1


def test_an_update_accounts_for_every_row(collection):
    collection.insert_many([{"_id": 1}, {"_id": 2}])
    rows = {"_id": [1, 2, 1, 9], "v": ["first", "b", "last", "lost"]}
    with pytest.raises(WriteError, match="no document has the _id of 1 rows"):
        update(collection, rows)
    assert by_id(collection.find()) == [{"_id": 1, "v": "last"}, {"_id": 2, "v": "b"}]
    assert update(collection, rows, skip_missing=True) == Updated(2, 0, missing=1)
    for bad in [{"v": [1]}, {"_id": [1]}, {"_id": [None], "v": [1]}, {"_id": [1], "a.b": [1]}]:
        with pytest.raises(ValueError):
            update(collection, bad)
