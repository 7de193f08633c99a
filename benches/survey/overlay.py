"""Races `$spatialJoin` against PostGIS with parallel workers, and checks that their answers agree.

It starts both servers in a temporary folder. It needs numpy, psycopg, pymongo and shapely.
"""

import contextlib
import glob
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
import servers
import shapely  # type: ignore[import-untyped]
from numpy.typing import NDArray
from pymongo.database import Database
from servers import Document

Coordinates = NDArray[np.float64]
# For each class: the number of pairs, a checksum of their ids, and a sum of doubles.
Answer = dict[int, tuple[int, int, float]]

CLASSES = 1000
PRIME = 1_000_003
PARCEL_METRES = 50.0
CENTRE = np.array([500_000.0, 5_000_000.0])
BATCH_ROWS = 10_000

CHECKSUM = {"$sum": {"$mod": [{"$multiply": [{"$toLong": "$_id"}, "$b._id"]}, PRIME]}}
JOIN = {"from": "b", "localField": "g", "foreignField": "g", "as": "b", "coordinates": "planar"}


@dataclass
class Case:
    collection: str
    pipeline: list[Document]
    sql: str


CASES = {
    # Both make every intersection. The size of its GeoJSON is summed, so that Stipple cannot skip writing it.
    "overlay": Case(
        "a",
        [
            {"$spatialJoin": {**JOIN, "intersectionField": "cut", "areaField": "area"}},
            {
                "$group": {
                    "_id": "$b.class",
                    "pairs": {"$sum": 1},
                    "checksum": CHECKSUM,
                    "total": {"$sum": "$area"},
                    "bytes": {"$sum": {"$bsonSize": "$cut"}},
                }
            },
        ],
        f"""SELECT b.class, count(*), sum(a.id::bigint * b.id % {PRIME}), sum(ST_Area(ST_Intersection(a.g, b.g)))
            FROM a JOIN b ON ST_Intersects(a.g, b.g) GROUP BY b.class""",
    ),
    "points": Case(
        "scan",
        [
            {"$spatialJoin": {**JOIN, "predicate": "within"}},
            {"$group": {"_id": "$b.class", "pairs": {"$sum": 1}, "checksum": CHECKSUM, "total": {"$sum": "$z"}}},
        ],
        f"""SELECT b.class, count(*), sum(scan.id::bigint * b.id % {PRIME}), sum(scan.z)
            FROM b JOIN scan ON ST_Contains(b.g, scan.g) GROUP BY b.class""",
    ),
}


def layer(count: int, degrees: float, chance: np.random.Generator) -> Coordinates:
    """The rings of polygons that tile a turned square. Each has 12 vertices, and nearly all are concave."""
    side = math.isqrt(count - 1) + 1
    steps = np.arange(3 * side + 1) / 3 - side / 2
    lattice = np.stack(np.meshgrid(steps, steps), axis=-1)
    lattice += chance.uniform(-0.11, 0.11, lattice.shape)
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    lattice = np.round(lattice @ np.array([[cosine, sine], [-sine, cosine]]) * PARCEL_METRES + CENTRE, 3)
    across = np.array([0, 1, 2, 3, 3, 3, 3, 2, 1, 0, 0, 0, 0])
    up = np.array([0, 0, 0, 0, 1, 2, 3, 3, 3, 3, 2, 1, 0])
    rows, columns = np.divmod(np.arange(count)[:, None], side)
    rings: Coordinates = lattice[3 * rows + up, 3 * columns + across]
    return rings


def scan(count: int, polygons: int, chance: np.random.Generator) -> Coordinates:
    """Points over the layers, in strips as a scanner leaves them."""
    points = (chance.random((count, 2)) - 0.5) * math.sqrt(polygons) * PARCEL_METRES
    order = np.lexsort((points[:, 0], points[:, 1] // PARCEL_METRES))
    placed: Coordinates = np.round(points[order] + CENTRE, 3)
    return placed


def load(name: str, shapes: Coordinates, db: Database[Document], postgres: psycopg.Connection[Any]) -> None:
    are_points = shapes.ndim == 2
    if are_points:
        db[name].create_index([("g", "2d")], min=-1e8, max=1e8)
    if db.client.admin.command("listShards")["shards"][1:]:
        db.client.admin.command("shardCollection", db[name].full_name, key={"_id": "hashed"})
    postgres.execute(f"CREATE TABLE {name} (id int, class int, z float8, g geometry)")
    for start in range(0, len(shapes), BATCH_ROWS):
        some = shapes[start : start + BATCH_ROWS]
        rows = [(at, at % CLASSES, at % 997 / 4) for at in range(start, start + len(some))]
        geometries = some.tolist() if are_points else [{"type": "Polygon", "coordinates": [it]} for it in some.tolist()]
        documents = zip(rows, geometries, strict=True)
        db[name].insert_many({"_id": at, "class": kind, "z": z, "g": g} for (at, kind, z), g in documents)
        texts = shapely.to_wkb(shapely.points(some) if are_points else shapely.polygons(some))
        lines = (f"{at}\t{kind}\t{z}\t{it.hex()}\n" for (at, kind, z), it in zip(rows, texts, strict=True))
        with postgres.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            copy.write("".join(lines))
    postgres.execute(f"CREATE INDEX ON {name} USING gist (g)")
    postgres.execute(f"VACUUM ANALYZE {name}")


def connect(url: str) -> psycopg.Connection[Any]:
    for _ in range(300):
        with contextlib.suppress(psycopg.OperationalError):
            return psycopg.connect(url, autocommit=True)
        time.sleep(0.1)
    raise SystemExit("PostgreSQL did not start")


@contextlib.contextmanager
def postgis(folder: Path, port: int) -> Iterator[psycopg.Connection[Any]]:
    """It has a worker for each core, is never put off using them, and keeps all its data in memory."""
    programs = Path(os.environ.get("POSTGRES_BIN") or max(glob.glob("/usr/lib/postgresql/*/bin")))
    folder.mkdir()
    options: dict[str, Any] = {"cwd": folder}
    # PostgreSQL refuses to run as root.
    if os.geteuid() == 0:
        folder.parent.chmod(0o755)
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    initdb: list[Any] = [programs / "initdb", "--no-sync", "--username=postgres", "--auth=trust", "data"]
    subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
    cores = os.cpu_count() or 1
    settings = f"""port={port} listen_addresses=127.0.0.1 unix_socket_directories= fsync=off max_wal_size=8GB
        shared_buffers=2GB work_mem=256MB maintenance_work_mem=1GB random_page_cost=1.1 jit=off
        max_worker_processes={cores + 8} max_parallel_workers={cores} max_parallel_workers_per_gather={cores}
        parallel_setup_cost=0 min_parallel_table_scan_size=0 log_min_messages=panic"""
    words: list[str | Path] = [programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings.split())]
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    with servers.Server("PostgreSQL", words, port, **options), connect(url) as connection:
        connection.execute("CREATE EXTENSION postgis")
        yield connection


def fastest(runs: int, work: Callable[[], Answer]) -> tuple[float, Answer]:
    seconds = []
    for _ in range(runs):
        begun = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - begun)
    return min(seconds), answer


def race(name: str, runs: int, db: Database[Document], postgres: psycopg.Connection[Any]) -> None:
    case = CASES[name]
    plan = "\n".join(line for (line,) in postgres.execute(f"EXPLAIN {case.sql}"))
    if not all(part in plan for part in ("Workers Planned", "Partial", "_g_idx")):
        raise SystemExit(f"PostGIS does not plan a parallel join by an index:\n{plan}")

    def ask_stipple() -> Answer:
        groups = db[case.collection].aggregate(case.pipeline)
        return {it["_id"]: (it["pairs"], it["checksum"], it["total"]) for it in groups}

    def ask_postgis() -> Answer:
        return {kind: (pairs, int(checksum), total) for kind, pairs, checksum, total in postgres.execute(case.sql)}

    (own_seconds, own), (other_seconds, other) = fastest(runs, ask_stipple), fastest(runs, ask_postgis)
    if not own or {kind: row[:2] for kind, row in own.items()} != {kind: row[:2] for kind, row in other.items()}:
        raise SystemExit(f"{name}: the pairs differ")
    difference = max(abs(own[kind][2] - total) / max(total, 1) for kind, (_, _, total) in other.items())
    if difference > 1e-9:
        raise SystemExit(f"{name}: the sums differ by {difference:.1e}")
    print(
        f"{name}: the same {sum(pairs for pairs, _, _ in own.values()):,} pairs, and sums within {difference:.0e}. "
        f"Stipple {own_seconds:.2f} s, PostGIS {other_seconds:.2f} s: {other_seconds / own_seconds:.1f}x",
        flush=True,
    )


def main() -> None:
    parser = servers.parser(__doc__, with_mongodb=False)
    parser.add_argument("--polygons", type=int, default=1_000_000, help="in each layer")
    parser.add_argument("--points", type=int, default=0, help="also count so many points per polygon of one layer")
    parser.add_argument("--shards", type=int, default=1, help="with more than one, the keys are hashed")
    parser.add_argument("--runs", type=int, default=1, help="the fastest counts")
    options = parser.parse_args()
    chance = np.random.default_rng(1)
    with (
        tempfile.TemporaryDirectory(dir=options.dir) as folder,
        servers.stipple(options.stipple, Path(folder, "stipple"), options.port, options.shards) as server,
        server.connect() as client,
        postgis(Path(folder, "postgres"), options.port + servers.PEER_PORT_OFFSET) as postgres,
    ):
        db = client.survey
        print(*postgres.execute("SELECT version(), postgis_lib_version(), postgis_geos_version()").fetchall())
        load("a", layer(options.polygons, 0, chance), db, postgres)
        load("b", layer(options.polygons, 7, chance), db, postgres)
        race("overlay", options.runs, db, postgres)
        if options.points:
            load("scan", scan(options.points, options.polygons, chance), db, postgres)
            race("points", options.runs, db, postgres)


if __name__ == "__main__":
    main()
