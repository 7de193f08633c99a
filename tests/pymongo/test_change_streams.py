"""Change streams give the events and the errors that a real MongoDB does."""

import os
import subprocess
import time

import pytest
from bson import Timestamp

import pymongo
from servers import free_port, running

UPDATES = [
    {"$set": {"a.b": 2, "list": [1, 3], "new.x": 1}},
    {"$push": {"a.c": 5}, "$unset": {"new.x": 1}},
    {"$pop": {"list": 1}},
    {"$rename": {"a.b": "a.z"}},
    {"$inc": {"a.c.$[]": 1}},
    {"$set": {"a.c.1": 0}},
    {"$addToSet": {"list": {"$each": [1, 7, 8]}}},
    {"$set": {"a": {"z": 2, "c": []}}},
    {"$set": {"list": [1, 7, 8]}},
    {"$pull": {"list": 7}},
    {"$unset": {"a": 1}},
]
REFUSED = [
    ("admin", 1, [{"$changeStream": {}}]),
    ("config", "a", [{"$changeStream": {}}]),
    ("t", "system.x", [{"$changeStream": {}}]),
    ("t", "a", [{"$changeStream": {"allChangesForCluster": True}}]),
    ("t", "a", [{"$changeStream": 1}]),
    ("t", "a", [{"$changeStream": {"x": 1}}]),
    ("t", "a", [{"$changeStream": {"fullDocument": "x"}}]),
    ("t", "a", [{"$changeStream": {"fullDocument": 1}}]),
    ("t", "a", [{"$changeStream": {"resumeAfter": {"_data": "zz"}}}]),
    ("t", "a", [{"$changeStream": {"resumeAfter": {}}}]),
    ("t", "a", [{"$changeStream": {"startAtOperationTime": 1}}]),
    ("t", "a", [{"$changeStream": {}}, {"$limit": 1}]),
    ("t", "a", [{"$changeStream": {}}, {"$bad": 1}]),
    ("t", "a", [{"$match": {}}, {"$changeStream": {}}]),
]


@pytest.fixture(scope="module")
def mongodb(tmp_path_factory):
    port = free_port()
    words = ["--dbpath", tmp_path_factory.mktemp("mongodb"), "--port", str(port), "--replSet", "set"]
    program = os.path.join(os.environ["MONGODB_BIN"], "mongod")
    with subprocess.Popen([program, *words, "--bind_ip", "127.0.0.1"], stdout=subprocess.DEVNULL) as process:
        try:
            with pymongo.MongoClient("127.0.0.1", port, directConnection=True) as client:
                client.admin.command("replSetInitiate")
                while not client.admin.command("hello")["isWritablePrimary"]:
                    time.sleep(0.05)
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def stipple(tmp_path_factory, mongodb):
    with running(str(tmp_path_factory.mktemp("stipple")), 3) as client:
        yield client


def code_of(attempt):
    with pytest.raises(pymongo.errors.OperationFailure) as failure:
        attempt()
    return failure.value.code


def timeless(event):
    return {name: value for name, value in event.items() if name not in ("_id", "clusterTime", "wallTime")}


def story(client):
    database, seen = client.t, {}
    points = database.create_collection("a")
    staged = [{"$match": {"operationType": {"$in": ["update", "invalidate"]}}}, {"$unset": "ns"}, {"$set": {"n": 1}}]
    streams = {"collection": points.watch(), "database": database.watch(batch_size=2), "staged": points.watch(staged)}
    everything, broken = client.watch(), points.watch([{"$project": {"_id": 0}}])
    assert streams["collection"].try_next() is None

    points.insert_one({"_id": 1, "a": {"b": 1, "c": [1, 2]}, "list": [1, 2]})
    for update in UPDATES:
        points.update_one({"_id": 1}, update)
    points.replace_one({"_id": 1}, {"q": 1})
    points.update_one({"_id": 2}, {"$set": {"q": 2}}, upsert=True)
    client.other.b.insert_one({"_id": 3})
    points.delete_many({"q": 2})
    points.rename("b")
    client.drop_database("t")

    events = {name: list(stream) for name, stream in streams.items()}
    *_, delete, rename, invalidate = events["collection"]
    events["cluster"] = [next(everything) for _ in events["database"]]
    events["resumed"] = list(points.watch(resume_after=delete["_id"]))
    events["ending"] = list(points.watch(resume_after=rename["_id"]))
    events["timed"] = list(points.watch(start_at_operation_time=rename["clusterTime"]))
    points.insert_one({"_id": 4})
    events["anew"] = [next(points.watch(start_after=invalidate["_id"]))]
    for name, found in events.items():
        tokens = [event["_id"]["_data"] for event in found]
        assert tokens == sorted(set(tokens))
        seen[name] = [timeless(event) for event in found]
    twice = {"resumeAfter": delete["_id"], "startAtOperationTime": Timestamp(1, 1)}
    seen["codes"] = [
        code_of(lambda: next(broken)),
        code_of(lambda: points.watch(resume_after=invalidate["_id"])),
        code_of(lambda: points.aggregate([{"$changeStream": twice}])),
    ]
    return seen


def test_events_are_those_of_mongodb(stipple, mongodb):
    found, expected = story(stipple), story(mongodb)
    assert len(expected["collection"]) > len(UPDATES)
    for name in expected:
        assert found[name] == expected[name], name


@pytest.mark.parametrize(("database", "subject", "pipeline"), REFUSED)
def test_refusals_are_those_of_mongodb(stipple, mongodb, database, subject, pipeline):
    command = {"aggregate": subject, "pipeline": pipeline, "cursor": {}}
    assert code_of(lambda: stipple[database].command(command)) == code_of(lambda: mongodb[database].command(command))
