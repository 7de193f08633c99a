"""Read preferences and causal sessions, through unmodified pymongo."""

import contextlib
import signal
import subprocess
import threading
import time

import pytest
from bson import Code
from pymongo.errors import ExecutionTimeout, OperationFailure
from pymongo.read_concern import ReadConcern
from pymongo.read_preferences import Nearest, Primary, PrimaryPreferred, Secondary, SecondaryPreferred

import pymongo
from servers import STIPPLE, free_port, is_free

# Routing and the catalog lie apart, so that they go on while the shards' voters are frozen.
NODES = {
    "front": (["router", "config"], "east"),
    "east1": (["shard1", "shard2"], "east"),
    "east2": (["shard1", "shard2"], "east"),
    "west": (["shard1", "shard2"], "west"),
    "lab": (["router", "analysis"], "lab"),
}
VOTERS = ["east1", "east2", "west"]
LAB = Secondary([{"site": "lab"}])
COUNT = 400


class Cluster:
    def __init__(self, processes, clients):
        self.processes = processes
        self.client, self.other_client = clients

    @contextlib.contextmanager
    def frozen(self, *names):
        for name in names:
            self.processes[name].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for name in names:
                self.processes[name].send_signal(signal.SIGCONT)


def topology(port):
    text = 'name = "reads"\nleader_site = "east"\n'
    for at, (name, (roles, site)) in enumerate(NODES.items()):
        text += f'[[node]]\nid = {at + 1}\nname = "{name}"\naddress = "127.0.0.1"\npeer_port = {port + 50 + at}\n'
        text += f'roles = {roles}\nlabels = {{ site = "{site}" }}\n'
        text += f"client_port = {port + at}\n" if "router" in roles else ""
    return text


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("reads"), free_port()
    (folder / "cluster.toml").write_text(topology(port))
    with contextlib.ExitStack() as stack:
        processes = {}
        for name in NODES:
            processes[name] = stack.enter_context(subprocess.Popen([STIPPLE, "node", folder, name]))
            stack.callback(processes[name].kill)
        ports = [port, port + len(NODES) - 1]
        while any(map(is_free, ports)):
            assert all(process.poll() is None for process in processes.values()), "a node did not start"
            time.sleep(0.05)
        clients = [stack.enter_context(pymongo.MongoClient("127.0.0.1", port)) for port in ports]
        clients[0].admin.command("balancerStop")
        while clients[0].admin.command("clusterStatus")["work"]:
            time.sleep(0.1)
        yield Cluster(processes, clients)


@pytest.fixture
def points(cluster, request):
    """Half on each shard, and all on the analysis node too."""
    client = cluster.client
    points = client.reads[request.node.name]
    client.admin.command("enableSharding", "reads", primaryShard="shard1")
    client.admin.command("shardCollection", points.full_name, key={"_id": 1})
    points.create_index([("Loc", "2d")])
    client.admin.command("split", points.full_name, middle={"_id": COUNT // 2})
    client.admin.command("moveChunk", points.full_name, find={"_id": COUNT}, to="shard2")
    with client.start_session() as session:
        points.insert_many(({"_id": n, "kind": n % 4, "Loc": [n / 10, 0]} for n in range(COUNT)), session=session)
        assert points.with_options(read_preference=LAB).count_documents({}, session=session) == COUNT
    return points


def servers(points, preference):
    """The node that serves each shard."""
    plan = points.with_options(read_preference=preference).find().explain()["queryPlanner"]["winningPlan"]
    return [shard["node"] for shard in plan["shards"]]


def leads(points, preference):
    """Whether its leader serves each shard, at a time of no election."""
    while True:
        before, chosen, after = (servers(points, it) for it in [Primary(), preference, Primary()])
        if before == after:
            return [node == leader for node, leader in zip(chosen, after, strict=True)]


def test_modes_and_tags_choose_the_node(cluster, points):
    assert leads(points, PrimaryPreferred([{"site": "lab"}])) == [True] * 2
    assert not any(any(leads(points, Secondary())) for _ in range(10))
    assert servers(points, Secondary([{"site": "moon"}, {"site": "lab"}, {}], max_staleness=90)) == ["lab"] * 2
    assert servers(points, Nearest([{"site": "west"}])) == ["west"] * 2
    assert servers(cluster.other_client.reads[points.name], Nearest()) == ["lab"] * 2
    assert leads(points, SecondaryPreferred([{"site": "lab", "rack": "9"}])) == [True] * 2
    with pytest.raises(OperationFailure, match="moon") as refusal:
        servers(points, Secondary([{"site": "moon"}]))
    assert refusal.value.code == 133

    strict = points.with_options(read_concern=ReadConcern("linearizable"))
    assert strict.with_options(read_preference=SecondaryPreferred()).find_one(1)["kind"] == 1
    with cluster.frozen("lab"):
        points.insert_one({"_id": -1})
        assert leads(points, SecondaryPreferred([{"site": "lab"}])) == [True] * 2
        assert servers(points, Nearest([{"site": "lab"}, {"site": "west"}])) == ["west"] * 2


def test_every_kind_of_read_needs_only_the_analysis_node(cluster, points):
    lab = points.with_options(read_preference=LAB)

    def command(name, **options):
        return points.database.command(name, points.name, read_preference=LAB, **options)

    with cluster.frozen(*VOTERS):
        assert [point["_id"] for point in lab.find(sort=[("_id", 1)], batch_size=7)] == list(range(COUNT))
        assert (lab.estimated_document_count(), sorted(lab.distinct("kind"))) == (COUNT, [0, 1, 2, 3])
        assert [result["obj"]["_id"] for result in command("geoNear", near=[19.99, 0], num=2)["results"]] == [200, 199]
        job = {"map": Code("function() { emit(0, 1) }"), "reduce": Code("function(_, all) { return Array.sum(all) }")}
        for limit in [{}, {"limit": COUNT}]:
            assert command("mapReduce", out={"inline": 1}, **job, **limit)["results"] == [{"_id": 0, "value": COUNT}]
        join = {"$lookup": {"from": points.name, "localField": "kind", "foreignField": "_id", "as": "first"}}
        assert [len(point["first"]) for point in lab.aggregate([join], batchSize=1)] == [1] * COUNT
        assert servers(points, PrimaryPreferred([{"site": "lab"}])) == ["lab"] * 2

        with pytest.raises(ExecutionTimeout):
            points.find_one(1, max_time_ms=200)
        with cluster.client.start_session() as session:
            assert lab.find_one(1, session=session)["kind"] == 1
            # The session has now seen something, and the replica cannot tell whether it has that too.
            with pytest.raises(ExecutionTimeout):
                lab.find_one(1, session=session, max_time_ms=200)


def test_a_session_reads_its_writes_on_a_replica_that_slept_through_them(cluster, points):
    readers = [points, cluster.other_client.reads[points.name]]
    for value, preference in enumerate([LAB, Nearest([{"site": "west"}]), Secondary(), Primary()] * 3):
        key, reader = value * 33, readers[value % 3 % 2].with_options(read_preference=preference)
        with cluster.client.start_session() as writing, reader.database.client.start_session() as reading:
            began = time.time()
            with cluster.frozen("lab"):
                points.update_one({"_id": key}, {"$set": {"value": value}}, session=writing)
            assert began - 1 < writing.operation_time.time + writing.operation_time.inc / 1e6 < time.time() + 1
            reading.advance_cluster_time(writing.cluster_time)
            reading.advance_operation_time(writing.operation_time)
            assert reader.find_one(key, session=reading)["value"] == value
            assert reading.operation_time >= writing.operation_time


def test_answers_are_whole_while_chunks_move(cluster, points):
    def move():
        for shard in ["shard1", "shard2"] * 4:
            cluster.client.admin.command("moveChunk", points.full_name, find={"_id": COUNT}, to=shard)
            moved.append(shard)

    moved, mover = [], threading.Thread(target=move)
    lab = cluster.other_client.reads[points.name].with_options(read_preference=LAB)
    mover.start()
    while mover.is_alive():
        assert sorted(point["_id"] for point in lab.find({}, ["_id"], batch_size=150)) == list(range(COUNT))
    assert len(moved) == 8
