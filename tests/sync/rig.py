"""The servers around a sync: the binary that STIPPLE_BIN names, PostgreSQL, and librdkafka's test cluster."""

import contextlib
import ctypes
import glob
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import confluent_kafka
import psycopg

import pymongo

STIPPLE = os.environ["STIPPLE_BIN"]
PORT_SPAN = 100
PATIENCE_SECONDS = 60


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def free_port() -> int:
    """The first of a range of free ports, below those that the system hands to outgoing connections."""
    firsts = random.sample(range(12_000, 14_000, PORT_SPAN), 20)
    return next(first for first in firsts if all(map(is_free, range(first, first + PORT_SPAN))))


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Server:
    """A process that can be stopped, and started again on its port."""

    def __init__(self, words: list, port: int, **options: object) -> None:
        self.words, self.port, self.options = words, port, options
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.words, start_new_session=True, **self.options)
        until(lambda: self.process.poll() is not None or not is_free(self.port))
        assert self.process.poll() is None, "the server did not start"

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)
        self.process.wait()


class Stipple(Server):
    def __init__(self, folder: Path, shards: int = 1) -> None:
        port = free_port()
        words = ["serve", "--dir", folder, "--port", str(port)]
        if shards > 1:
            layout = ["--shards", str(shards), "--replicas", "1", "--port", str(port)]
            subprocess.run([STIPPLE, "cluster", "init", folder, *layout], check=True, stdout=subprocess.DEVNULL)
            words = ["cluster", "up", folder]
        super().__init__([STIPPLE, *words], port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.uri = f"mongodb://127.0.0.1:{port}/?serverSelectionTimeoutMS=1000"
        self.client = pymongo.MongoClient("127.0.0.1", port, uuidRepresentation="standard", tz_aware=True)


class Postgres(Server):
    """The server in POSTGRES_BIN, or else Debian's. The user `postgres` needs no password, and any other does."""

    def __init__(self, folder: Path, *settings: str) -> None:
        programs = Path(os.environ.get("POSTGRES_BIN") or max(glob.glob("/usr/lib/postgresql/*/bin")))
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(folder, **user)
        self.options, port = {"cwd": folder, "stdout": subprocess.DEVNULL, **user}, free_port()
        initdb = [programs / "initdb", "--no-sync", "--username=postgres", "--auth=trust", "--encoding=UTF8", "data"]
        subprocess.run(initdb, check=True, **self.options)
        (folder / "data/pg_hba.conf").write_text("host all postgres all trust\nhost all all all scram-sha-256\n")
        settings = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)
        words = [programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]
        self.folder, self.url = folder, f"postgresql://postgres@127.0.0.1:{port}/postgres"
        super().__init__(words, port, stderr=subprocess.DEVNULL, **self.options)

    def start(self) -> None:
        super().start()

        def connects() -> bool:
            with contextlib.suppress(psycopg.OperationalError):
                self.connection = psycopg.connect(self.url, autocommit=True)
                return True
            return False

        until(connects)

    def sql(self, statement: str) -> list[tuple]:
        cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def running(kind: type, *arguments: object) -> Iterator:
    with tempfile.TemporaryDirectory(prefix="stipple-sync-") as folder:
        server = kind(Path(folder), *arguments)
        try:
            yield server
        finally:
            server.stop()


class Kafka:
    """Three brokers in a thread of this process. Each partition keeps only its last 5 MB."""

    BROKERS = (1, 2, 3)

    def __init__(self) -> None:
        self.library = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        pointer = ctypes.c_void_p
        for name in ["rd_kafka_conf_new", "rd_kafka_new", "rd_kafka_mock_cluster_new"]:
            getattr(self.library, name).restype = pointer
        self.library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings, problem = pointer(self.library.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        self.library.rd_kafka_conf_set(settings, b"log_level", b"3", problem, ctypes.c_size_t(512))
        owner = pointer(self.library.rd_kafka_new(0, settings, problem, ctypes.c_size_t(512)))
        self.cluster = pointer(self.library.rd_kafka_mock_cluster_new(owner, len(self.BROKERS)))
        self.servers = self.library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()
        self.url = f"kafka://{self.servers}"

    def order(self, name: str, *arguments: object) -> None:
        """Calls one of the functions `rd_kafka_mock_*` that return an error code."""
        encoded = (argument.encode() if isinstance(argument, str) else argument for argument in arguments)
        assert getattr(self.library, f"rd_kafka_mock_{name}")(self.cluster, *encoded) == 0

    def create(self, topic: str, partitions: int) -> None:
        self.order("topic_create", topic, partitions, 3)
        self.order("topic_create", f"{topic}.stipple-offset", 1, 3)

    def produce(self, topic: str, records: list[tuple[bytes, bytes | None]]) -> None:
        """Partitions them as Kafka's Java producer does."""
        producer = confluent_kafka.Producer({"bootstrap.servers": self.servers, "partitioner": "murmur2"})
        for key, value in records:
            producer.produce(topic, value, key)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def records(self, topic: str) -> list[confluent_kafka.Message]:
        settings = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True, "check.crcs": True}
        consumer = confluent_kafka.Consumer({"bootstrap.servers": self.servers, "fetch.wait.max.ms": 5, **settings})
        unread, records = set(consumer.list_topics(topic).topics[topic].partitions), []
        consumer.assign([confluent_kafka.TopicPartition(topic, it, confluent_kafka.OFFSET_BEGINNING) for it in unread])
        while unread:
            record = consumer.poll(PATIENCE_SECONDS)
            if record.error():
                assert record.error().code() == confluent_kafka.KafkaError._PARTITION_EOF, record.error()
                unread.discard(record.partition())
            else:
                records.append(record)
        consumer.close()
        return records
