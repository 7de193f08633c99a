"""Files in and out of Stipple and of MongoDB's GridFS, side by side: with each side's own tool, and with pymongo.

Both servers run alone on this machine, and sync every write before they acknowledge it. The content is random, as
that of photographs and compressed scans is. It needs room for five times the largest case.
"""

import argparse
import filecmp
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gridfs
import pymongo
import servers
from servers import peak_bytes

MEGABYTE = 1_000_000
# The size of a file, and how many there are.
CASES = {"100 KB": (100_000, 1000), "20 MB": (20 * MEGABYTE, 20), "2 GB": (2000 * MEGABYTE, 1)}
PIECE_BYTES = 1 << 20


@dataclass
class Side:
    server: servers.Server
    tool: Path

    def command(self, action: str, database: str, names: list[str]) -> list[str]:
        if self.server.name == "Stipple":
            return [str(self.tool), "files", action, database, *names, "--uri", self.server.uri]
        return [str(self.tool), "--quiet", "--uri", self.server.uri, "--db", database, action, *names]

    def administer(self, command: str, database: str = "admin") -> None:
        with self.server.connect() as client:
            client[database].command(command)


@dataclass
class Run:
    seconds: float
    client_bytes: int


def with_tool(side: Side, action: str, database: str, names: list[str], folder: Path) -> Run:
    """One run of the tool for all the files, timed with its start. Its memory is never below this script's."""
    begun = time.perf_counter()
    process = subprocess.Popen(side.command(action, database, names), cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{side.tool.name} {action} failed")
    return Run(time.perf_counter() - begun, usage.ru_maxrss * 1024)


def drive(uri: str, action: str, database: str, names: list[str], folder: Path) -> Run:
    with pymongo.MongoClient[dict[str, object]](uri) as client:
        client.admin.command("ping")
        bucket, begun = gridfs.GridFSBucket(client[database]), time.perf_counter()
        for name in names:
            with open(folder / name, "rb" if action == "put" else "wb") as file:
                if action == "put":
                    bucket.upload_from_stream(name, file)
                else:
                    bucket.download_to_stream_by_name(name, file)
        return Run(time.perf_counter() - begun, peak_bytes(os.getpid()))


def with_driver(side: Side, action: str, database: str, names: list[str], folder: Path) -> Run:
    """One file after another, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(drive, side.server.uri, action, database, names, folder).result()


def write_files(folder: Path, size: int, count: int) -> list[str]:
    draw, names = random.Random(size), [f"{number:05}" for number in range(count)]
    folder.mkdir()
    for name in names:
        with open(folder / name, "wb") as file:
            for start in range(0, size, PIECE_BYTES):
                file.write(draw.randbytes(min(PIECE_BYTES, size - start)))
    return names


def there_and_back(side: Side, way: str, names: list[str], work: Path) -> dict[str, Run]:
    """Work that a server has put off is done between the timings, so that it slows neither side's next."""
    transfer, back = with_tool if way == "own tool" else with_driver, work / "back"
    back.mkdir()
    os.sync()
    runs = {"in": transfer(side, "put", "race", names, work / "files")}
    side.administer("fsync")
    runs["out"] = transfer(side, "get", "race", names, back)
    filecmp.clear_cache()
    if filecmp.cmpfiles(work / "files", back, names, shallow=False)[0] != names:
        raise SystemExit(f"{side.server.name} gave back other bytes than it was given")
    shutil.rmtree(back)
    side.administer("dropDatabase", "race")
    side.administer("fsync")
    return runs


def race(options: argparse.Namespace, size: int, count: int, work: Path) -> None:
    names, stipple, mongodb = write_files(work / "files", size, count), options.stipple, options.mongodb
    with (
        servers.stipple(stipple, work / "stipple", options.port) as first,
        servers.mongodb(mongodb, work / "mongodb", options.port + servers.PEER_PORT_OFFSET) as second,
    ):
        # A dropped collection would otherwise keep its room for a while.
        subprocess.run([stipple, "trash", "keep", "0", "--uri", first.uri], check=True, stdout=subprocess.DEVNULL)
        label = f"{count} x {size / MEGABYTE:g} MB"
        for way in options.ways:
            runs: dict[tuple[str, str], list[Run]] = defaultdict(list)
            for side in [Side(first, stipple), Side(second, mongodb / "mongofiles")] * options.rounds:
                for direction, run in there_and_back(side, way, names, work).items():
                    runs[direction, side.server.name].append(run)
            for direction in ("in", "out"):
                both = [runs[direction, server.name] for server in (first, second)]
                rates = [size * count / MEGABYTE / statistics.median(run.seconds for run in own) for own in both]
                peaks = [max(run.client_bytes for run in own) // MEGABYTE for own in both]
                speed = f"{rates[0]:8.0f} {rates[1]:8.0f} {rates[0] / rates[1]:6.1f}x"
                print(f"{label:16} {way:9} {direction:4} {speed}   client {peaks[0]:5} {peaks[1]:5}", flush=True)
        peaks = [peak_bytes(server.process.pid) // MEGABYTE for server in (first, second)]
        print(f"{label:59} server {peaks[0]:5} {peaks[1]:5}", flush=True)


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the number of files, or of the size of the one")
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ways", nargs="+", choices=["own tool", "pymongo"], default=["own tool", "pymongo"])
    options = parser.parse_args()
    print(f"{'':32}{'MB a second':^17}{'':11}peak MB of memory\n{'':32}{'Stipple':>8} {'MongoDB':>8} {'ratio':>7}")
    for size, count in (CASES[case] for case in options.cases):
        scaled_size = round(size * options.scale) if count == 1 else size
        with tempfile.TemporaryDirectory(dir=options.dir) as work:
            race(options, scaled_size, max(1, round(count * options.scale)), Path(work).resolve())


if __name__ == "__main__":
    main()
