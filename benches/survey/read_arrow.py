"""Reads a scan into Arrow from Stipple with its own package, and from MongoDB with pymongoarrow.

It starts both servers, loads the same documents into each, and checks that the tables are equal. pymongoarrow is given
the schema, and the settings that were quickest in a trial on part of the scan. Stipple's package is given none.
"""

import functools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import servers
from pymongo.collection import Collection
from pymongoarrow.api import Schema, find_arrow_all
from pymongoarrow.types import ObjectIdType
from scans import write_scan

import stipple

TRIAL_POINTS_MAX = 500_000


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
    parser = servers.parser(__doc__)
    parser.add_argument("--points", type=int, default=10_000_000, help="the size of a generated scan")
    parser.add_argument("--file", type=Path, help="a scan to read instead")
    parser.add_argument("--rounds", type=int, default=3, help="reads for each median; Stipple has at least five")
    options = parser.parse_args()
    own_port, other_port = options.port, options.port + servers.PEER_PORT_OFFSET
    with tempfile.TemporaryDirectory(dir=options.dir) as scratch:
        scan = options.file or Path(scratch, "scan.las")
        if not options.file:
            write_scan(scan, options.points)
        with (
            servers.stipple(options.stipple, Path(scratch, "stipple"), own_port) as own_server,
            servers.mongodb(options.mongodb, Path(scratch, "mongodb"), other_port) as other_server,
            own_server.connect() as ours,
            other_server.connect() as theirs,
        ):
            load = ["load", scan, "--into", "survey.points", "--uri", own_server.uri]
            subprocess.run([options.stipple, *load], check=True, stdout=subprocess.DEVNULL)
            copy(options.mongodb, own_port, other_port)
            for client in (ours, theirs):
                client.admin.command("fsync")
            for columns in (None, ["X", "Y", "Z"]):
                race(ours.survey.points, theirs.survey.points, columns, options.rounds)


if __name__ == "__main__":
    main()
