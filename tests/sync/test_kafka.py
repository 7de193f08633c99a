"""Syncs into librdkafka's test cluster, and reads the topics back with librdkafka."""

import ctypes
import json
import random
import time

import bson
import bson.json_util
import pytest

import rig

PRODUCE, MESSAGE_TOO_LARGE, NOT_ENOUGH_REPLICAS = 0, 10, 19


@pytest.fixture
def topic(source, kafka):
    kafka.create(source.full_name, 5)
    return source.full_name


@pytest.fixture
def sync(sync_to, kafka, topic):
    return sync_to(kafka.url)


def latest(kafka, topic):
    """What compaction would leave."""
    values = {record.key(): record.value() for record in kafka.records(topic)}
    return {key: bson.json_util.loads(value) for key, value in values.items() if value is not None}


def marks(kafka, topic):
    return [bson.decode(record.value()) for record in kafka.records(f"{topic}.stipple-offset")]


def refuse_next_write(kafka, code):
    kafka.library.rd_kafka_mock_push_request_errors(kafka.cluster, PRODUCE, ctypes.c_size_t(1), code)


def test_every_change_is_a_record_under_its_key(source, kafka, sync, topic):
    source.insert_one({"_id": 1, "kind": "tree", "Loc": [4.84, 45.76], "secret": 1})
    options = ["--filter", '{"kind": "tree"}', "--fields", "at=Loc:point,n"]
    sync.once(*options)
    source.update_one({"_id": 1}, {"$set": {"n": 1}})
    source.replace_one({"_id": 1}, {"kind": "tree", "n": 2})
    source.update_one({"_id": 1}, {"$set": {"kind": "stump"}})
    source.delete_one({"_id": 1})
    source.insert_many([{"_id": 1.0, "kind": "tree"}, {"_id": 2, "kind": "stump"}])
    sync.once(*options)
    records, at = kafka.records(topic), {"type": "Point", "coordinates": [4.84, 45.76]}
    assert {record.key() for record in records} == {b'{"_id":1}'}
    values = [record.value() and json.loads(record.value()) for record in records]
    assert values == [{"_id": 1, "at": at}, {"_id": 1, "at": at, "n": 1}, {"_id": 1, "n": 2}, None, None, {"_id": 1}]
    sync.verifies()


def test_keys_lie_where_other_producers_put_them(source, kafka, sync, topic):
    source.insert_many({"_id": "é" * (n % 7) + str(n), "id": bson.ObjectId(), "n": 2**62 + n} for n in range(300))
    sync.once()
    assert sorted(latest(kafka, topic).values(), key=lambda it: it["n"]) == list(source.find().sort("n"))
    places = {record.key(): record.partition() for record in kafka.records(topic)}
    kafka.create("twin", 5)
    kafka.produce("twin", [(key, b"") for key in places])
    assert places == {record.key(): record.partition() for record in kafka.records("twin")}


def test_random_kills_leave_a_topic_that_verifies(source, kafka, sync, topic, churn):
    options, chance = ["--filter", '{"v": {"$not": {"$mod": [4, 0]}}}'], random.Random(4)
    with churn(seed=4):
        # The first kills come soon, and so within the first copy.
        for kills in range(8):
            before = len(marks(kafka, topic))
            with sync.following(*options):
                rig.until(lambda: len(marks(kafka, topic)) > before)  # noqa: B023
                time.sleep(chance.uniform(0, 0.04 * kills))
    sync.once(*options)
    by_key = {(it["_id"], it["site"]): it for it in source.find() if it["v"] % 4}
    assert {tuple(json.loads(key).values()): value for key, value in latest(kafka, topic).items()} == by_key
    sync.verifies()


def test_the_first_copy_goes_on_where_it_stopped_in_a_topic(source, kafka, sync, topic):
    source.insert_many({"_id": n, "n": "bad" if n == 2000 else n} for n in range(3000))
    assert "_id 2000: field n" in sync.fails("--fields", "n:integer")
    assert 0 < len(kafka.records(topic)) <= 2000
    source.update_one({"_id": 2000}, {"$set": {"n": 2000}})
    sync.once("--fields", "n:integer")
    assert sorted(json.loads(record.value())["n"] for record in kafka.records(topic)) == list(range(3000))


def test_brokers_that_are_down_are_waited_for(source, kafka, sync, topic):
    source.insert_one({"_id": 0})
    with sync.following() as following:
        rig.until(lambda: latest(kafka, topic))
        try:
            for broker in kafka.BROKERS:
                kafka.order("broker_set_down", broker)
            source.insert_many({"_id": n} for n in range(1, 50))
            following.prints("trying again")
        finally:
            refuse_next_write(kafka, NOT_ENOUGH_REPLICAS)
            for broker in kafka.BROKERS:
                kafka.order("broker_set_up", broker)
        rig.until(lambda: len(latest(kafka, topic)) == 50)
        refuse_next_write(kafka, MESSAGE_TOO_LARGE)
        source.insert_one({"_id": 50})
        following.fails("max.message.bytes")


def test_a_second_sync_takes_over(source, kafka, sync, topic):
    source.insert_one({"_id": 0})
    with sync.following() as first:
        rig.until(lambda: latest(kafka, topic))
        with sync.following():
            first.fails("another sync has taken over")
            source.insert_one({"_id": 1})
            rig.until(lambda: len(latest(kafka, topic)) == 2)


def test_verify_names_each_difference_and_starting_over_mends_them(source, kafka, sync, topic):
    source.insert_many({"_id": n, "a": {"b": n}} for n in range(4))
    sync.once()
    changed = b'{"_id":1,"a":{"b":5},"c":1}'
    kafka.produce(topic, [(b'{"_id":0}', None), (b'{"_id":1}', changed), (b'{"_id":9}', b"{}")])
    assert sync.differences() == [
        '{"_id":0}: missing from the target',
        '{"_id":1}: field a.b: the source has 1, the target has 5',
        '{"_id":1}: field c: the source has nothing, the target has 1',
        '{"_id":9}: only in the target',
    ]
    sync.once("--start-over")
    assert "compared: 4;" in sync.verifies()


def test_a_topic_of_others_or_one_made_again_is_refused(source, kafka, sync, topic):
    source.insert_one({"_id": 0})
    sync.once()
    kafka.order("topic_delete", topic)
    kafka.order("topic_create", topic, 5, 3)
    assert "has lost records" in sync.fails()
    kafka.create("theirs", 1)
    kafka.produce("theirs", [(b"key", b"value")])
    assert "has records, and no offset" in sync.fails("--topic", "theirs", "--start-over")
    assert "set its cleanup.policy" in sync.once("--topic", "unmade")
