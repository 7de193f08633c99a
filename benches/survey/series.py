"""Loads the same sensor readings into time-series collections of Stipple and MongoDB, and downsamples them.

It starts both servers, checks that their answers agree, and prints times, sizes and ratios. The readings are in
MongoDB's best form: in order, regular, in full buckets, and each sensor's on one connection.
"""

import argparse
import datetime
import math
import socket
import statistics
import struct
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import bson
import numpy as np
import servers
from pymongo.database import Database
from servers import Document

START = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
STEP_MS = 10_000
DAY_MS = 86_400_000
BATCH_READINGS = 10_000
OP_MSG = 2013
# A server has finished merging or writing once its size stays the same for this long.
SETTLED_SECONDS = 6

TEMPLATE = bson.encode(
    {
        "_id": bson.ObjectId(),
        "time": START,
        "meta": {"sensor": "tilt-00000", "site": 0},
        "temperature": 0.0,
        "tilt": 0.0,
        "battery": 0,
    }
)


def place(name: str, skipped: int = 0) -> int:
    """Where a field's value lies in the template."""
    return TEMPLATE.index(name.encode() + b"\0") + len(name) + 1 + skipped


FIELDS = {
    "id_seconds": (">u4", place("_id")),
    "id_rest": (">u8", place("_id", 4)),
    "time": ("<i8", place("time")),
    "sensor": ("S10", place("sensor", 4)),
    "site": ("<i4", place("site")),
    "temperature": ("<f8", place("temperature")),
    "tilt": ("<f8", place("\1tilt")),
    "battery": ("<i4", place("battery")),
}
READING = np.dtype(
    {
        "names": list(FIELDS),
        "formats": [form for form, _ in FIELDS.values()],
        "offsets": [offset for _, offset in FIELDS.values()],
        "itemsize": len(TEMPLATE),
    }
)


def batches(writer: int, writers: int, sensors: int, steps: int) -> Iterator[bytearray]:
    """One writer's readings as BSON, with ids as a driver makes them. Temperatures are noisy, and tilts wander."""
    random, own = np.random.default_rng(writer), np.arange(writer, sensors, writers)
    names, tilts = np.array([f"tilt-{number:05}".encode() for number in own]), random.normal(0, 2, len(own))
    process, stride = int(random.integers(1 << 39)) << 24, max(1, BATCH_READINGS // len(own))
    encoded = bytearray()
    for first in range(0, steps, stride):
        step = np.arange(first, min(first + stride, steps))[:, None]
        shape = (len(step), len(own))
        # One buffer serves batch after batch, which leaves more of the machine to the server.
        if len(encoded) != len(TEMPLATE) * math.prod(shape):
            encoded = bytearray(TEMPLATE * math.prod(shape))
            rows = np.frombuffer(encoded, READING).reshape(shape)
            rows["sensor"], rows["site"] = names, own // 20
        rows["id_seconds"] = int(time.time())
        rows["id_rest"] = process + (step * len(own) + np.arange(len(own))) % (1 << 24)
        rows["time"] = int(START.timestamp() * 1000) + step * STEP_MS + own * 37 % STEP_MS
        daily = 8 + own % 7 + 6 * np.sin(step * (2 * math.pi * STEP_MS / DAY_MS))
        rows["temperature"] = np.round(daily + random.normal(0, 0.05, shape), 2) + 0.0
        walk = tilts + np.cumsum(random.normal(0, 0.002, shape), axis=0)
        rows["tilt"], tilts = np.round(walk, 3) + 0.0, walk[-1]
        rows["battery"] = 100 - (step + own * 500) // 4000 % 90
        yield encoded


def write(port: int, readings: Iterator[bytearray]) -> None:
    """Sends plain inserts over a socket, since a driver's work on each document would hide the servers'."""
    command = {"insert": "readings", "ordered": False, "writeConcern": {"w": 1, "j": True}, "$db": "survey"}
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for batch in readings:
            sections = b"\0" + bson.encode(command) + struct.pack("<Bi", 1, 14 + len(batch)) + b"documents\0"
            header = struct.pack("<iiiiI", 20 + len(sections) + len(batch), 1, 0, OP_MSG, 0)
            connection.sendall(header + sections)
            connection.sendall(batch)
            reply: Document = bson.decode(replies.read(int.from_bytes(replies.read(4), "little") - 4)[17:])
            assert reply.get("n") == len(batch) // len(TEMPLATE) and "writeConcernError" not in reply, reply


def settled_bytes(database: Database[Document]) -> int:
    """Of the rows and the indexes, without the space that a server holds free in its files."""
    sizes: list[int] = []
    while len(sizes) <= SETTLED_SECONDS or len(set(sizes[-SETTLED_SECONDS:])) > 1:
        time.sleep(1)
        database.client.admin.command("fsync")
        stats = database.command("collStats", "readings")
        sizes.append(int(stats["storageSize"] - stats.get("freeStorageSize", 0) + stats["totalIndexSize"]))
    return sizes[-1]


def downsampling(match: Document, sensor: str | None, unit: str, zone: str = "UTC") -> list[Document]:
    key = {"sensor": sensor, "time": {"$dateTrunc": {"date": "$time", "unit": unit, "timezone": zone}}}
    folds = {name: {f"${name}": "$temperature"} for name in ("avg", "min", "max")}
    return [{"$match": match}, {"$group": {"_id": key, **folds, "count": {"$sum": 1}}}]


QUERIES = {
    "every sensor by hour": downsampling({}, "$meta.sensor", "hour"),
    "every sensor by day": downsampling({}, "$meta", "day"),
    "all together by day in Paris": downsampling({}, None, "day", "Europe/Paris"),
    "one sensor by hour": downsampling({"meta.sensor": "tilt-00001"}, None, "hour"),
}


def downsample(database: Database[Document], pipeline: list[Document], repeats: int) -> tuple[float, list[Document]]:
    """The median time until the last byte has come, and the groups in order."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        raw: list[Any] = list(database.readings.aggregate_raw_batches(pipeline, batchSize=1 << 20))
        seconds.append(time.perf_counter() - began)
    groups: list[Document] = [group for batch in raw for group in bson.decode_all(batch)]
    return statistics.median(seconds), sorted(groups, key=lambda group: str(group["_id"]))


def measure(server: servers.Server, options: argparse.Namespace) -> dict[str, tuple[float, list[Document]]]:
    with server, server.connect() as client:
        series = {"timeField": "time", "metaField": "meta", "granularity": "minutes"}
        client.survey.create_collection("readings", timeseries=series, check_exists=True)
        steps, began = options.readings // options.sensors, time.perf_counter()
        with ThreadPoolExecutor(options.writers) as pool:
            shares = [batches(writer, options.writers, options.sensors, steps) for writer in range(options.writers)]
            list(pool.map(lambda share: write(server.port, share), shares))
        results: dict[str, tuple[float, list[Document]]] = {"load, s": (time.perf_counter() - began, [])}
        results["space, MB"] = (settled_bytes(client.survey) / 1e6, [])
        for name, pipeline in QUERIES.items():
            results[f"{name}, s"] = downsample(client.survey, pipeline, options.repeats)
        assert sum(group["count"] for group in results["every sensor by day, s"][1]) == steps * options.sensors
        return results


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--readings", type=int, default=50_000_000)
    parser.add_argument("--sensors", type=int, default=200)
    parser.add_argument("--writers", type=int, default=4, help="connections that insert at once")
    parser.add_argument("--repeats", type=int, default=3, help="of each query")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.dir) as folder:
        ours = measure(servers.stipple(options.stipple, Path(folder, "stipple"), options.port), options)
        theirs = measure(servers.mongodb(options.mongodb, Path(folder, "mongodb"), options.port), options)

    print(f"{options.readings:,} readings of {options.sensors} sensors, from {options.writers} connections")
    print(f"{'':34}{'groups':>9}{'Stipple':>10}{'MongoDB':>10}{'ratio':>8}")
    for name, (figure, groups) in ours.items():
        other_figure, other_groups = theirs[name]
        for own, other in zip(groups, other_groups, strict=True):
            assert math.isclose(own.pop("avg"), other.pop("avg"), abs_tol=1e-9) and own == other, (name, own, other)
        print(f"{name:34}{len(groups) or '':>9}{figure:10.3f}{other_figure:10.3f}{other_figure / figure:8.2f}")


if __name__ == "__main__":
    main()
