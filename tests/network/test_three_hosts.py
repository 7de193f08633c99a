"""A cluster on three hosts, set up as docs/security.md says, through PyMongo. `run` makes the hosts."""

import contextlib
import http.client
import math
import random
import socket
import ssl
import subprocess

import pytest
from hosts import HOSTS, WAIT_SECONDS_MAX, eventually, on
from pymongo.errors import DuplicateKeyError, OperationFailure, PyMongoError, ServerSelectionTimeoutError

import pymongo


@contextlib.contextmanager
def cut_off(lonely):
    """Drops what passes between one node and the others. Clients still reach all three."""

    def routes(verb):
        for other in HOSTS.keys() - {lonely}:
            for source, target in [(lonely, other), (other, lonely)]:
                subprocess.run(on(source, "ip", "route", verb, "blackhole", HOSTS[target]), check=True)

    routes("add")
    try:
        yield
    finally:
        routes("delete")


def test_a_user_loads_and_searches_through_every_router(cluster):
    chance = random.Random(1)
    points = [{"_id": number, "at": [chance.uniform(-50, 50), chance.uniform(-50, 50)]} for number in range(5000)]
    with cluster.client() as administrator:
        administrator.admin.command("shardCollection", "survey.points", key={"_id": "hashed"})
        administrator.survey.command("createUser", "ann", pwd="a password", roles=["readWrite"])
    for node in HOSTS:
        with cluster.client([node], username="ann", password="a password", authSource="survey") as ann:
            if node == "n1":
                ann.survey.points.create_index([("at", "2d")])
                ann.survey.points.insert_many(points)
            nearest = sorted(points, key=lambda point: math.dist(point["at"], [3, 4]))[:10]
            assert list(ann.survey.points.find({"at": {"$near": [3, 4]}}).limit(10)) == nearest
            with pytest.raises(OperationFailure) as refusal:
                ann.other.points.find_one()
            assert refusal.value.code == 13


@pytest.mark.parametrize(
    ("changes", "code"), [({"username": None, "password": None}, 13), ({"password": "a wrong one"}, 18)]
)
def test_a_client_needs_a_password(cluster, changes, code):
    with cluster.client(**changes) as client, pytest.raises(OperationFailure) as refusal:
        client.survey.points.find_one()
    assert refusal.value.code == code


def test_a_client_needs_tls(cluster):
    plain = cluster.client(tls=False, tlsCAFile=None, serverSelectionTimeoutMS=1000)
    with plain, pytest.raises(ServerSelectionTimeoutError):
        plain.admin.command("ping")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_the_console_is_served_to_a_strict_client(cluster, version):
    context = ssl.create_default_context(cafile=cluster.authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.maximum_version = version
    with contextlib.closing(http.client.HTTPSConnection(HOSTS["n2"], 27017, context=context)) as connection:
        connection.request("GET", "/")
        assert connection.getresponse().status == 200


def test_the_peer_port_needs_a_certificate(cluster):
    context = ssl.create_default_context(cafile=cluster.authority)
    connection = socket.create_connection((HOSTS["n1"], 27067), WAIT_SECONDS_MAX)
    with context.wrap_socket(connection, server_hostname=HOSTS["n1"]) as peer:
        with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
            peer.recv(1)


def test_a_partition_stops_the_minority_and_loses_nothing(cluster):
    def insert(client, number):
        # An earlier attempt may have been applied.
        with contextlib.suppress(DuplicateKeyError):
            client.fleet.moves.insert_one({"_id": number})
        return True

    def numbers(client):
        return {move["_id"] for move in client.fleet.moves.find()}

    with cluster.client() as client:
        client.admin.command("shardCollection", "fleet.moves", key={"_id": "hashed"})
        client.fleet.moves.insert_many({"_id": number} for number in range(100))
        # It leads the config server, and as every node does, a shard.
        lonely = client.admin.command("clusterStatus")["groups"][0]["leader"]

    with cluster.client([lonely]) as minority, cluster.client(HOSTS.keys() - {lonely}) as majority:
        assert numbers(minority) == set(range(100))
        with cut_off(lonely):
            for number in range(100, 200):
                eventually(lambda number=number: insert(majority, number))
            assert eventually(lambda: numbers(majority)) == set(range(200))
            for attempt in [lambda: numbers(minority), lambda: insert(minority, -1)]:
                with pymongo.timeout(2), pytest.raises(PyMongoError):
                    attempt()
            # Once it fails heartbeats, even a command that is never retried is safe with a client of all three.
            eventually(lambda: "cannot reach the config server" in cluster.failure_of(lonely))
            with cluster.client() as client:
                for _ in range(20):
                    assert client.fleet.command("count", "moves", query={"_id": {"$gte": 0}})["n"] == 200
        eventually(cluster.is_settled)
        eventually(lambda: insert(minority, 200))
        # The write that timed out may or may not have been applied since.
        assert numbers(minority) - {-1} == numbers(majority) - {-1} == set(range(201))
