"""One cluster of three shards, from the binary that STIPPLE_BIN names, and one local Spark session."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pymongo
import pytest
from pymongo import monitoring

STIPPLE = os.environ["STIPPLE_BIN"]
PACKAGE = Path(__file__).parent.parent
PORT_SPAN = 100


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


class Reads(monitoring.CommandListener):
    """What the server was asked for as columns, and what it sent."""

    def __init__(self):
        self.clear()

    def clear(self):
        self.pipelines, self.rows, self.fields = [], 0, set()

    def started(self, event):
        if event.command_name == "aggregate":
            self.pipelines.append(event.command["pipeline"])

    def succeeded(self, event):
        cursor = event.reply.get("cursor", {})
        for batch in cursor.get("firstBatch", cursor.get("nextBatch", [])):
            if "template" in batch:
                self.rows += batch["rows"]
                self.fields |= batch["template"].keys()

    def failed(self, event):
        pass


@pytest.fixture(scope="session")
def uri(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster") / "data"
    port = next(own for own in range(25_000, 25_300, PORT_SPAN) if all(map(is_free, range(own, own + PORT_SPAN))))
    layout = ["--shards", "3", "--replicas", "1", "--port", str(port)]
    subprocess.run([STIPPLE, "cluster", "init", folder, *layout], check=True)
    process = subprocess.Popen([STIPPLE, "cluster", "up", folder], start_new_session=True)
    try:
        while is_free(port):
            assert process.poll() is None, "the cluster did not start"
            time.sleep(0.05)
        yield f"mongodb://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait()


@pytest.fixture(scope="session")
def reads():
    return Reads()


@pytest.fixture(scope="session")
def client(uri, reads):
    with pymongo.MongoClient(uri, tz_aware=True, event_listeners=[reads]) as client:
        yield client


@pytest.fixture(scope="session")
def sharded(client):
    """Makes a new, empty collection."""
    numbers = iter(range(10_000))

    def make(key=None):
        collection = client.tests[f"c{next(numbers)}"]
        client.admin.command("shardCollection", collection.full_name, key=key or {"_id": "hashed"})
        return collection

    return make


@pytest.fixture
def collection(sharded):
    return sharded()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    import stipple.spark

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, PYTHONPATH=str(PACKAGE / "src"))
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # The session is too short for the optimising compiler to pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    # Two tasks run at once, and each has two attempts.
    session = SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate()
    stipple.spark.register(session)
    yield session
    session.stop()
