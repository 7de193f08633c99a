"""The data source under a real Spark, and its readers and writers on their own where a test must steer them."""

import json
import math
import pickle

import numpy as np
import pyarrow as pa
import pytest
from bson import DatetimeMS, Int64, ObjectId
from pyspark import TaskContext
from pyspark.sql.datasource import CaseInsensitiveDict, DataSourceArrowWriter
from pyspark.sql.types import LongType, StructType

from samples import by_id, documents
from stipple import WriteError, insert
from stipple.spark import StippleDataSource

NUMBERS = StructType().add("n", LongType())
WITH_IDS = StructType().add("_id", LongType()).add("n", LongType())


@pytest.fixture
def source(uri):
    return lambda collection, **options: StippleDataSource(
        CaseInsensitiveDict(uri=uri, collection=collection.full_name, **options)
    )


def numbers(batches):
    return [number for batch in batches for number in batch["n"].to_pylist()]


def test_spark_reads_in_partitions_and_its_retried_tasks_double_no_row(spark, uri, sharded):
    class Failing(DataSourceArrowWriter):
        """Each first attempt fails when it has written all its rows, and the second gets them in another order."""

        def __init__(self, inner):
            self.inner = inner

        def write(self, iterator):
            if TaskContext.get().attemptNumber() == 0:
                self.inner.write(iterator)
                raise RuntimeError("the task is lost")
            return self.inner.write(batch.take(np.arange(len(batch))[::-1]) for batch in iterator)

        def commit(self, messages):
            self.inner.commit(messages)

    class FailingSource(StippleDataSource):
        @classmethod
        def name(cls):
            return "failing"

        def writer(self, schema, overwrite):
            return Failing(super().writer(schema, overwrite))

    stored = [own | {"_id": ObjectId(own["_id"].to_bytes(12)), "n": own["_id"]} for own in documents(300)]
    original, copy, unnamed = sharded(), sharded(), sharded()
    original.insert_many(stored)
    spark.dataSource.register(FailingSource)
    frame = spark.read.format("stipple").options(uri=uri, collection=original.full_name, partitions=2).load().cache()
    sizes = frame.selectExpr("spark_partition_id() AS own").groupBy("own").count().collect()
    assert len(sizes) == 2 and all(row["count"] > 60 for row in sizes)

    frame.write.format("failing").options(uri=uri, collection=copy.full_name).mode("append").save()
    assert by_id(copy.find()) == by_id(stored)
    frame.select("n").write.format("failing").options(uri=uri, collection=unnamed.full_name).mode("append").save()
    assert sorted(own["n"] for own in unnamed.find()) == list(range(300))


def test_partitions_give_each_row_once_while_chunks_move(client, sharded, source):
    collection = sharded({"n": 1})
    insert(collection, {"n": np.random.default_rng(1).permutation(40_000)})
    client.admin.command("split", collection.full_name, middle={"n": 20_000})
    shards = [own["_id"] for own in client.admin.command("listShards")["shards"]]
    reader = pickle.loads(pickle.dumps(source(collection, partitions="3", query='{"n": {"$gte": 5}}').reader(NUMBERS)))
    partitions, found = reader.partitions(), []
    for at, partition in enumerate(partitions):
        batches = reader.read(partition)
        found += numbers([next(batches)])
        client.admin.command("moveChunk", collection.full_name, find={"n": 30_000 * (at % 2)}, to=shards[at])
        found += numbers(batches)
    assert len(partitions) == 3 and sorted(found) == list(range(5, 40_000))


@pytest.mark.parametrize("usual", [lambda at: at / 2 if at % 2 else Int64(at), str, DatetimeMS, lambda at: {"a": at}])
def test_partitions_cover_ids_of_every_type(collection, source, usual):
    ids = [*map(usual, range(200)), None, math.nan, True, -7, "word", ObjectId(), b"bytes", {"b": []}, DatetimeMS(-1)]
    collection.insert_many({"_id": own, "n": at} for at, own in enumerate(ids))
    reader = source(collection, partitions="4").reader(NUMBERS)
    shares = [numbers(reader.read(partition)) for partition in reader.partitions()]
    assert len(shares) == 4 and all(shares) and sorted(sum(shares, [])) == list(range(len(ids)))


def test_a_pipeline_that_needs_every_document_is_one_partition(collection, source):
    collection.insert_many({"n": at} for at in range(50))
    query = '[{"$group": {"_id": null, "n": {"$sum": "$n"}}}]'
    reader = source(collection, query=query).reader(NUMBERS)
    assert [numbers(reader.read(partition)) for partition in reader.partitions()] == [[1225]]
    with pytest.raises(ValueError, match=r"\$group"):
        source(collection, query=query, partitions="2").reader(NUMBERS)
    view = collection.database.create_collection("some", viewOn=collection.name, pipeline=[{"$sample": {"size": 9}}])
    with pytest.raises(ValueError, match="a view"):
        source(view, partitions="2").reader(NUMBERS)


def test_a_spatial_join_is_read_in_parts_and_a_nearest_search_whole(sharded, source):
    points, parcels = sharded({"Loc": "2d"}), sharded()
    insert(points, {"Loc": [[at / 10 + 0.05, 1.0] for at in range(100)], "n": range(100)})
    parcels.insert_one({"location": {"type": "Polygon", "coordinates": [[[0, 0], [8, 0], [8, 2], [0, 2], [0, 0]]]}})
    join = {"from": parcels.name, "localField": "Loc", "foreignField": "location", "as": "parcel"}
    reader = source(points, query=json.dumps([{"$spatialJoin": join}]), partitions="2").reader(NUMBERS)
    shares = [numbers(reader.read(partition)) for partition in reader.partitions()]
    assert len(shares) == 2 and sorted(sum(shares, [])) == list(range(80))
    reader = source(points, query='{"Loc": {"$near": [0, 1], "$maxDistance": 0.3}}').reader(NUMBERS)
    assert [numbers(reader.read(partition)) for partition in reader.partitions()] == [[0, 1, 2]]


def test_an_id_that_holds_other_values_fails_the_task(collection, source):
    collection.insert_one({"_id": Int64(1), "n": Int64(5)})
    writer = source(collection).writer(WITH_IDS, False)
    with pytest.raises(WriteError, match="other values"):
        writer.write(iter([pa.record_batch({"_id": [1], "n": [6]})]))
    with pytest.raises(ValueError, match="null _id"):
        writer.write(iter([pa.record_batch({"_id": [2, None], "n": [6, 7]})]))
    assert list(collection.find()) == [{"_id": 1, "n": 5}]


def test_a_failed_job_takes_back_only_the_rows_that_it_named(collection, source, monkeypatch):
    monkeypatch.setattr(TaskContext, "get", lambda: TaskContext(taskAttemptId=3))
    failed, other = (source(collection).writer(NUMBERS, False) for _ in range(2))
    other.commit([other.write(iter([pa.record_batch({"n": [1]})]))])
    message = failed.write(iter([pa.record_batch({"n": [2]})]))
    assert collection.count_documents({}) == 2
    failed.abort([message, None])
    assert [own["n"] for own in collection.find()] == [1]


def test_bad_options_are_refused_by_name(client, source):
    empty = client.tests.empty
    for attempt, message in [
        (lambda: source(empty, partition="2").reader(NUMBERS), "'partition' is not one of"),
        (lambda: source(empty, partitions="0").reader(NUMBERS), "partitions must be"),
        (lambda: source(empty, query="5").reader(NUMBERS), "query must be"),
        (lambda: source(empty).schema(), "give the reader a schema"),
        (lambda: source(empty).writer(NUMBERS, True), "overwrite"),
        (lambda: source(empty, operation="upsert").writer(NUMBERS, False), "'upsert'"),
        (lambda: source(empty, operation="update").writer(NUMBERS, False), "_id"),
        (lambda: StippleDataSource({"collection": "tests.empty"}).schema(), "uri and collection are needed"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
