"""Unmodified pymongo against the default cluster."""

import collections
import datetime
import math
import random

import bson
import gridfs
import pytest
from pymongo.errors import BulkWriteError, CursorNotFound, DuplicateKeyError, OperationFailure

import pymongo
from pymongo import DeleteOne, InsertOne, ReplaceOne, ReturnDocument, UpdateMany, UpdateOne
from servers import running


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster"), replicas=3) as client:
        yield client


@pytest.fixture
def points(client):
    client.admin.command("enableSharding", "survey")
    client.admin.command("shardCollection", "survey.points", key={"_id": "hashed"})
    yield client.survey.points
    client.drop_database("survey")


def scatter(points):
    draw = random.Random(1)
    documents = [{"_id": n, "R": draw.randrange(256), "Loc": [draw.random(), draw.random()]} for n in range(5000)]
    points.create_index([("Loc", pymongo.GEO2D)])
    points.insert_many(documents)
    return documents


def test_it_is_a_mongos_with_three_shards(client, points):
    scatter(points)
    assert client.is_mongos
    shards = {shard["_id"] for shard in client.admin.command("listShards")["shards"]}
    stats = client.survey.command("collStats", "points")
    assert len(shards) == 3 and set(stats["shards"]) == shards
    assert stats["count"] == sum(shard["count"] for shard in stats["shards"].values()) == 5000


def test_writes(points):
    result = points.bulk_write(
        [
            *(InsertOne({"_id": n, "n": n}) for n in range(5)),
            UpdateMany({"n": {"$gte": 3}}, {"$inc": {"n": 10}}),
            UpdateOne({"_id": 9}, {"$set": {"a.b": 1}}, upsert=True),
            ReplaceOne({"_id": 1}, {"new": True}),
            DeleteOne({"n": 2}),
        ]
    )
    assert (result.inserted_count, result.modified_count, result.deleted_count) == (5, 3, 1)
    assert result.upserted_ids == {6: 9}
    assert points.find_one_and_update({"n": 0}, {"$unset": {"n": 1}}, return_document=ReturnDocument.AFTER) == {
        "_id": 0
    }
    expected = [
        {"_id": 0},
        {"_id": 1, "new": True},
        {"_id": 3, "n": 13},
        {"_id": 4, "n": 14},
        {"_id": 9, "a": {"b": 1}},
    ]
    assert list(points.find().sort("_id")) == expected


def test_errors_become_the_drivers_exceptions(points):
    points.insert_one({"_id": 1})
    with pytest.raises(DuplicateKeyError):
        points.insert_one({"_id": 1.0})
    with pytest.raises(BulkWriteError) as failure:
        points.insert_many([{"_id": 0}, {"_id": 1}, {"_id": 2}], ordered=False)
    assert [error["index"] for error in failure.value.details["writeErrors"]] == [1]
    with pytest.raises(OperationFailure, match="frob"):
        points.find_one({"a": {"$frob": 1}})
    assert sorted(points.distinct("_id")) == [0, 1, 2]


def test_a_document_comes_back_byte_for_byte(points):
    document = {
        "_id": bson.ObjectId(),
        "numbers": [1, bson.Int64(1), -0.0, math.nan, bson.Decimal128("1.10")],
        "when": datetime.datetime(2020, 2, 29),
        "rest": {"z": b"\0", "a": None, "code": bson.Code("x", {"x": 1}), "pattern": bson.Regex("^a", "i")},
    }
    points.insert_one(document)
    assert bson.encode(points.find_one()) == bson.encode(document)


def test_cursors(points):
    documents = scatter(points)
    expected = sorted(documents, key=lambda point: (-point["R"], point["_id"]))[10:1010]
    found = points.find({}, {"R": 1}, sort=[("R", -1), ("_id", 1)], skip=10, limit=1000, batch_size=64)
    assert list(found) == [{"_id": point["_id"], "R": point["R"]} for point in expected]
    cursor = points.find(batch_size=2)
    next(cursor)
    points.database.command("killCursors", "points", cursors=[bson.Int64(cursor.cursor_id)])
    with pytest.raises(CursorNotFound):
        list(cursor)


def test_sessions_work_and_transactions_are_refused(client, points):
    with client.start_session(causal_consistency=True) as session:
        points.insert_one({"_id": 1}, session=session)
        assert points.count_documents({}, session=session) == 1
        with pytest.raises(OperationFailure, match="(?i)transaction"), session.start_transaction():
            points.insert_one({"_id": 2}, session=session)
    assert points.estimated_document_count() == 1


def test_collections_and_indexes(client, points):
    client.survey.create_collection("other")
    assert sorted(client.survey.list_collection_names()) == ["other", "points"]
    assert "survey" in client.list_database_names()
    name = points.create_index([("Loc", "2d")], min=0, max=1000, bits=20)
    assert {"key": [("Loc", "2d")], "min": 0, "max": 1000, "bits": 20}.items() <= points.index_information()[
        name
    ].items()
    points.drop_index(name)
    assert name not in points.index_information()


def test_a_bulk_write_spans_collections_over_zlib(client, points):
    writes = [InsertOne({"_id": n}, namespace="survey.points") for n in range(500)]
    writes += [UpdateOne({"_id": 1}, {"$set": {"a": 1}}, upsert=True, namespace="survey.other")]
    with pymongo.MongoClient(*client.address, compressors="zlib") as compressing:
        result = compressing.bulk_write(writes)
        assert (result.inserted_count, result.upserted_count) == (500, 1)
        assert len(list(compressing.survey.points.find(cursor_type=pymongo.CursorType.EXHAUST))) == 500


def test_nearest_agrees_with_brute_force(points):
    near = [0.5, 0.5]
    expected = sorted(scatter(points), key=lambda point: math.dist(point["Loc"], near))[:10]
    assert list(points.find({"Loc": {"$near": near}}).limit(10)) == expected
    results = points.database.command("geoNear", "points", near=near, num=10)["results"]
    assert [result["obj"] for result in results] == expected
    found = points.aggregate([{"$geoNear": {"near": near, "distanceField": "d"}}, {"$limit": 10}])
    assert [point["d"] for point in found] == pytest.approx([math.dist(point["Loc"], near) for point in expected])


def test_histograms_agree_with_brute_force(points):
    expected = collections.Counter(point["R"] for point in scatter(points))
    job = {
        "map": bson.Code("function () { emit(this.R, 1); }"),
        "reduce": bson.Code("function (key, values) { return Array.sum(values); }"),
    }
    points.database.command("mapreduce", "points", out="reds", **job)
    for groups in [
        points.database.command("mapReduce", "points", out={"inline": 1}, **job)["results"],
        points.database.reds.find(),
        points.aggregate([{"$group": {"_id": "$R", "value": {"$sum": 1}}}]),
    ]:
        assert {group["_id"]: group["value"] for group in groups} == expected


@pytest.mark.parametrize("key", [None, {"files_id": 1, "n": 1}, {"files_id": "hashed"}])
def test_gridfs(client, key):
    if key:
        client.admin.command("shardCollection", "album.fs.chunks", key=key)
    bucket, draw = gridfs.GridFSBucket(client.album), random.Random(1)
    contents = [draw.randbytes(size) for size in (0, 100_000, 255 << 10, 1_500_000)]
    ids = [bucket.upload_from_stream("photo", content, metadata={"size": len(content)}) for content in contents]
    for revision, content in enumerate(contents):
        assert bucket.open_download_stream_by_name("photo", revision).read() == content
    with bucket.open_download_stream(ids[3]) as file:
        file.seek(1_000_000)
        assert file.read(300_000) == contents[3][1_000_000:1_300_000]
    with pytest.raises(gridfs.errors.FileExists):
        bucket.upload_from_stream_with_id(ids[1], "again", contents[1])
    bucket.rename(ids[2], "renamed")
    bucket.delete(ids[3])
    assert [file.filename for file in bucket.find({"metadata.size": {"$gt": 100_000}})] == ["renamed"]
    assert client.album.fs.chunks.count_documents({"files_id": ids[3]}) == 0
    client.drop_database("album")


def test_a_tangled_ring_from_before_an_index_matches_nothing_in_the_past(client):
    def polygon(*ring):
        return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}

    square, tangled = polygon([0, 0], [1, 0], [1, 1], [0, 1]), polygon([0, 0], [1, 1], [1, 0], [0, 1])
    parcels = client.past.create_collection("parcels", historySeconds=3600)
    documents = [{"_id": 0, "shape": square}, {"_id": 1, "shape": tangled}]
    before = client.past.command("insert", "parcels", documents=documents)["operationTime"]
    parcels.update_one({"_id": 1}, {"$set": {"shape": square}})
    parcels.create_index([("shape", pymongo.GEOSPHERE)])
    within = {"$match": {"shape": {"$geoWithin": {"$centerSphere": [[0, 0], 3.2]}}}}
    assert len(parcels.aggregate([within]).to_list()) == 2
    assert parcels.aggregate([{"$asOf": before}, within]).to_list() == documents[:1]
