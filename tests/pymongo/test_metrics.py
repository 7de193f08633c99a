"""/metrics, as Prometheus's own strict parser reads it."""

import re
import time
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import pymongo
from servers import running


def scrape(client):
    """The value of each sample, by its name and its labels."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{client.address[1]}/metrics") as page:
        families = list(text_string_to_metric_families(page.read().decode()))
    return {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("metrics"), replicas=3) as client:
        client.admin.command("balancerStop")
        while client.admin.command("clusterStatus")["work"]:
            time.sleep(0.1)
        yield client


def test_the_figures_follow_what_is_done(client):
    points = client.metrics.points
    client.admin.command("enableSharding", "metrics", primaryShard="shard1")
    client.admin.command("shardCollection", points.full_name, key={"_id": 1})
    before = scrape(client)
    points.insert_many({"_id": number} for number in range(50))
    client.admin.command("moveChunk", points.full_name, find={"_id": 0}, to="shard2")
    client.metrics.command("profile", 0, slowms=0)
    for number in range(7):
        points.find_one(number)
    with pytest.raises(pymongo.errors.OperationFailure):
        client.metrics.command("absent")
    after = scrape(client)

    def growth(*key):
        return after[key] - before.get(key, 0)

    assert growth("stipple_command_duration_seconds_count", "find") == 7
    assert growth("stipple_command_duration_seconds_sum", "find") > 0
    assert growth("stipple_write_statements_total", "insert") == 50
    assert growth("stipple_command_failures_total", "CommandNotFound") == 1
    assert growth("stipple_slow_queries_total") >= 8
    assert growth("stipple_migrations_total", "committed") == 1
    assert [after["stipple_shard_chunks", f"shard{number}"] for number in (1, 2, 3)] == [0, 1, 0]
    assert [after["stipple_shard_documents", f"shard{number}"] for number in (1, 2, 3)] == [0, 50, 0]
    assert sum(after["stipple_replica_leader", "shard2", node] for node in ("n1", "n2", "n3")) == 1


def test_the_manual_lists_exactly_the_metrics(client):
    with pytest.raises(pymongo.errors.OperationFailure):
        client.metrics.command("absent")
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    served = {re.sub("_(bucket|count|sum)$", "", name) for name, *_ in scrape(client)}
    assert served == set(re.findall(r"`((?:stipple|process)_\w+)`", manual))
