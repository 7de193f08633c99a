"""Reads a scan into Arrow from Stipple with its own package, and from MongoDB with pymongoarrow.

It starts both servers, loads the same documents into each, and checks that the tables are equal. pymongoarrow is given
the schema, and the settings that were quickest in a trial on part of the scan. Stipple's package is given none.
"""

import argparse
import contextlib
import functools
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymongo import MongoClient
from pymongo.collection import Collection
from pymongoarrow.api import Schema, find_arrow_all
from pymongoarrow.types import ObjectIdType

import stipple

Client = MongoClient[dict[str, Any]]

#: A record of LAS point format 3.
RECORD = np.dtype(
    [("xyz", "<i4", 3), ("intensity", "<u2"), ("returns", "u1"), ("class", "u1"), ("angle", "i1"), ("user", "u1")]
    + [("source", "<u2"), ("time", "<f8"), ("colour", "<u2", 3)]
)
HEADER_BYTES = 227
SCALE = 0.01
TRIAL_POINTS_MAX = 500_000


def write_scan(path: Path, count: int) -> None:
    """Rolling ground under trees, with ten points to the square metre."""
    rng, side, points = np.random.default_rng(1), (count / 10) ** 0.5, np.zeros(count, RECORD)
    x, y = np.sort(rng.uniform(0, side, count)), rng.uniform(0, side, count)
    is_tree = rng.random(count) < 0.3
    z = 100 + 20 * np.sin(x / 90) * np.cos(y / 70) + is_tree * rng.uniform(0, 25, count)
    points["xyz"] = np.column_stack([x, y, z]) / SCALE
    points["intensity"], points["colour"] = rng.integers(0, 4096, count), rng.integers(0, 65536, (count, 3))
    points["returns"] = np.where(is_tree, 1 | 2 << 3, 1 | 1 << 3) | rng.integers(0, 2, count) << 6
    points["class"], points["angle"] = np.where(is_tree, 5, 2), y % 40 - 20
    points["source"], points["time"] = y // 200, np.arange(count) / 1e5
    sizes = struct.pack("<HIIBHI20x", HEADER_BYTES, HEADER_BYTES, 0, 3, RECORD.itemsize, count)
    bounds = [bound for own in (x, y, z) for bound in (own.max(), own.min() - SCALE)]
    with path.open("wb") as file:
        file.write(b"LASF" + bytes(20) + b"\1\2" + bytes(68) + sizes + struct.pack("<3d24x6d", *[SCALE] * 3, *bounds))
        points.tofile(file)


@contextlib.contextmanager
def serving(words: Sequence[str | Path], port: int) -> Iterator[Client]:
    process = subprocess.Popen([*words, "--port", str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        time.sleep(2)
        if process.poll() is not None:
            raise SystemExit(f"{words[0]} did not start; is port {port} free?")
        with Client("127.0.0.1", port) as client:
            client.admin.command("ping")
            yield client
    finally:
        process.terminate()
        process.wait()


def copy(tools: Path, source_port: int, target_port: int) -> None:
    dump = [f"{tools}/mongodump", "--quiet", f"--port={source_port}", "--db=survey", "--collection=points", "--archive"]
    restore = [f"{tools}/mongorestore", "--quiet", f"--port={target_port}", "--archive", "--noIndexRestore"]
    with subprocess.Popen(dump, stdout=subprocess.PIPE) as dumping:
        subprocess.run([*restore, "--numInsertionWorkersPerCollection=2"], stdin=dumping.stdout, check=True)


def timed(read: Callable[[], pa.Table], rounds: int) -> tuple[float, pa.Table]:
    """The median time, and the last result."""
    seconds, table = [], None
    for _ in range(rounds):
        table = None
        start = time.perf_counter()
        table = read()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), table


def require_equal(ours: pa.Table, theirs: pa.Table) -> None:
    theirs = theirs.select(ours.column_names).cast(ours.schema)
    keys = [(name, "ascending") for name in (["_id"] if "_id" in ours.column_names else ours.column_names)]
    orders = [pc.sort_indices(table, keys) for table in (ours, theirs)]
    for name in ours.column_names:
        if not len(ours) or not ours[name].take(orders[0]).equals(theirs[name].take(orders[1])):
            raise SystemExit(f"the two tables differ in {name}")


def race(ours: Collection[Any], theirs: Collection[Any], columns: list[str] | None, rounds: int) -> None:
    query = stipple.Query(ours, columns=columns)
    own_seconds, table = timed(query.to_arrow, max(rounds, 5))
    schema = Schema({own.name: ObjectIdType() if own.type == stipple.OBJECT_ID else own.type for own in table.schema})
    # By default it asks MongoDB for each field by name, which it need not do for whole documents.
    projections: list[dict[str, None]] = [{}] if columns else [{}, {"projection": None}]
    settings = [{"parallelism": mode, **own} for mode in ("off", "threads", "processes") for own in projections]
    read = functools.partial(find_arrow_all, theirs, {}, schema=schema)
    trial_points = min(table.num_rows // 4, TRIAL_POINTS_MAX)
    best = min(settings, key=lambda own: timed(functools.partial(read, limit=trial_points, **own), 1)[0])
    other_seconds, other = timed(functools.partial(read, **best), rounds)
    require_equal(table, other)
    print(f"{table.num_rows:,} points, {table.num_columns} fields: Stipple {own_seconds:.3f} s, ", end="")
    print(f"pymongoarrow {other_seconds:.2f} s with {best}: {other_seconds / own_seconds:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stipple", type=Path, required=True, help="a release build")
    parser.add_argument("--mongodb", type=Path, required=True, help="the folder of mongod, mongodump and mongorestore")
    parser.add_argument("--points", type=int, default=10_000_000, help="the size of a generated scan")
    parser.add_argument("--file", type=Path, help="a scan to read instead")
    parser.add_argument("--rounds", type=int, default=3, help="reads for each median; Stipple has at least five")
    parser.add_argument("--port", type=int, default=25_100, help="the first of 101 free ports")
    options = parser.parse_args()
    own_port, other_port = options.port, options.port + 100
    with tempfile.TemporaryDirectory() as scratch:
        scan, data = options.file or Path(scratch, "scan.las"), Path(scratch, "mongodb")
        data.mkdir()
        if not options.file:
            write_scan(scan, options.points)
        with (
            serving([options.stipple, "serve", "--dir", Path(scratch, "stipple")], own_port) as ours,
            serving([options.mongodb / "mongod", "--dbpath", data], other_port) as theirs,
        ):
            load = ["load", scan, "--into", "survey.points", "--uri", f"mongodb://127.0.0.1:{own_port}"]
            subprocess.run([options.stipple, *load], check=True, stdout=subprocess.DEVNULL)
            copy(options.mongodb, own_port, other_port)
            for client in (ours, theirs):
                client.admin.command("fsync")
            for columns in (None, ["X", "Y", "Z"]):
                race(ours.survey.points, theirs.survey.points, columns, options.rounds)


if __name__ == "__main__":
    main()
