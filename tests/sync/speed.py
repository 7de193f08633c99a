"""Measures `stipple sync` on a point cloud: into PostgreSQL beside a bare COPY of the same rows, and into Kafka.

Each figure is the median of the rounds, and times a whole run of the command. All the servers share this machine.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import rig
import scan


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def stipple(*words: object) -> str:
    done = subprocess.run([rig.STIPPLE, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def bare_copy(postgres: rig.Postgres, like: str, including: str, points: int) -> float:
    """The server reads the rows from a binary file of its own, which is the quickest that COPY can be."""
    postgres.sql(f"CREATE TABLE bare (LIKE {like} {including})")
    postgres.sql("CHECKPOINT")
    taken = seconds(lambda: postgres.sql(f"COPY bare FROM '{postgres.folder}/rows' (FORMAT binary)"))
    assert postgres.sql("SELECT count(*) FROM bare") == [(points,)]
    postgres.sql("DROP TABLE bare")
    return taken


def measure(files: list[Path], points: int, kafka: rig.Kafka, topic: str) -> dict[str, float]:
    """The first file is there before the sync starts. The second is loaded later, and comes as changes."""
    taken = {}
    with rig.running(rig.Stipple) as source, rig.running(rig.Postgres, "max_wal_size=8GB") as postgres:
        kafka.create(topic, 6)
        targets = {"PostgreSQL": ["--to", postgres.url], "Kafka": ["--to", kafka.url, "--topic", topic]}
        postgres.sql("CREATE EXTENSION postgis")
        for file, stage, count in zip(files, ["first copy", "changes"], ["copied", "written"], strict=True):
            stipple("load", file, "--crs", scan.CRS, "--into", "survey.points", "--uri", source.uri)
            for name, target in targets.items():
                postgres.sql("CHECKPOINT")
                start = time.perf_counter()
                printed = stipple("sync", "survey.points", "--uri", source.uri, *target, "--once")
                taken[f"{name}, {stage}"] = time.perf_counter() - start
                assert f" {points:,} {count}" in printed.splitlines()[-1], printed
            if stage == "first copy":
                postgres.sql(f"COPY points TO '{postgres.folder}/rows' (FORMAT binary)")
                taken["Bare COPY, same table"] = bare_copy(postgres, "points", "INCLUDING ALL", points)
                taken["Bare COPY, no primary key"] = bare_copy(postgres, "points", "", points)
        stipple("sync", "verify", "survey.points", "--uri", source.uri, *targets["PostgreSQL"])
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    kafka, rates = rig.Kafka(), defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="stipple-sync-") as folder:
        files = [Path(folder) / f"{seed}.las" for seed in (1, 2)]
        for seed, file in enumerate(files):
            scan.write_scan(file, options.points, seed)
        for number in range(options.rounds):
            for name, taken in measure(files, options.points, kafka, f"round{number}").items():
                rates[name].append(options.points / taken)
    medians = {name: statistics.median(each) for name, each in sorted(rates.items())}
    for name, rate in medians.items():
        shares = [
            f"{rate / bare:.0%} of the {other[0].lower()}{other[1:]}"
            for other, bare in medians.items()
            if "COPY" in other
        ]
        print(f"{name:<28}{rate:>10,.0f} rows/s  {'; '.join(shares) if name.startswith('PostgreSQL') else ''}".rstrip())


if __name__ == "__main__":
    main()
