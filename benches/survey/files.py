"""Files in and out of Stipple and of MongoDB's GridFS, side by side: with each side's own tool, and with pymongo.

Both servers run alone on this machine, and sync every write before they acknowledge it. The content is random, as
that of photographs and compressed scans is. It needs Linux.
"""

import argparse
import contextlib
import filecmp
import multiprocessing
import os
import random
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gridfs
import pymongo

MEGABYTE = 1_000_000
# The size of a file, and how many there are.
CASES = {"100 KB": (100_000, 1000), "20 MB": (20 * MEGABYTE, 20), "2 GB": (2000 * MEGABYTE, 1)}
PIECE_BYTES = 1 << 20


@dataclass
class Server:
    name: str
    port: int
    process: "subprocess.Popen[bytes]"
    tool: Path

    @property
    def uri(self) -> str:
        return f"mongodb://127.0.0.1:{self.port}/?w=majority&journal=true"

    def command(self, action: str, database: str, names: list[str]) -> list[str]:
        if self.name == "Stipple":
            return [str(self.tool), "files", action, database, *names, "--uri", self.uri]
        return [str(self.tool), "--quiet", "--uri", self.uri, "--db", database, action, *names]

    def administer(self, command: str, database: str = "admin") -> None:
        with pymongo.MongoClient[dict[str, object]](self.uri) as client:
            client[database].command(command)


@dataclass
class Run:
    seconds: float
    client_bytes: int


def peak_bytes(process: int) -> int:
    """The most that has been resident, mapped files included."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return max((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM:")), default=0)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(name: str, words: list[str], port: int, tool: Path) -> Iterator[Server]:
    if is_listening(port):
        raise SystemExit(f"port {port} is taken")
    quiet = {**os.environ, "RUST_LOG": "warn"}
    process = subprocess.Popen([*words, "--port", str(port)], stdout=subprocess.DEVNULL, env=quiet)
    try:
        while not is_listening(port):
            if process.poll() is not None:
                raise SystemExit(f"{name} did not start")
            time.sleep(0.02)
        yield Server(name, port, process, tool)
    finally:
        process.kill()
        process.wait()


def with_tool(server: Server, action: str, database: str, names: list[str], folder: Path) -> Run:
    """One run of the tool for all the files, timed with its start. Its memory is never below this script's."""
    begun = time.perf_counter()
    process = subprocess.Popen(server.command(action, database, names), cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{server.tool.name} {action} failed")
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


def with_driver(server: Server, action: str, database: str, names: list[str], folder: Path) -> Run:
    """One file after another, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(drive, server.uri, action, database, names, folder).result()


def write_files(folder: Path, size: int, count: int) -> list[str]:
    draw, names = random.Random(size), [f"{number:05}" for number in range(count)]
    folder.mkdir()
    for name in names:
        with open(folder / name, "wb") as file:
            for start in range(0, size, PIECE_BYTES):
                file.write(draw.randbytes(min(PIECE_BYTES, size - start)))
    return names


def there_and_back(server: Server, way: str, names: list[str], work: Path) -> dict[str, Run]:
    """Work that a server has put off is done between the timings, so that it slows neither side's next."""
    transfer, back = with_tool if way == "own tool" else with_driver, work / "back"
    back.mkdir()
    os.sync()
    runs = {"in": transfer(server, "put", "race", names, work / "files")}
    server.administer("fsync")
    runs["out"] = transfer(server, "get", "race", names, back)
    filecmp.clear_cache()
    if filecmp.cmpfiles(work / "files", back, names, shallow=False)[0] != names:
        raise SystemExit(f"{server.name} gave back other bytes than it was given")
    shutil.rmtree(back)
    server.administer("dropDatabase", "race")
    server.administer("fsync")
    return runs


def race(options: argparse.Namespace, size: int, count: int, work: Path) -> None:
    names, stipple, mongodb = write_files(work / "files", size, count), options.stipple, options.mongodb
    (work / "mongodb").mkdir()
    ours = [str(stipple), "serve", "--dir", str(work / "stipple")]
    theirs = [str(mongodb / "mongod"), "--dbpath", str(work / "mongodb"), "--bind_ip", "127.0.0.1", "--nounixsocket"]
    with (
        running("Stipple", ours, options.port, stipple) as first,
        running("MongoDB", theirs, options.port + 100, mongodb / "mongofiles") as second,
    ):
        # A dropped collection would otherwise keep its room for a while.
        subprocess.run([stipple, "trash", "keep", "0", "--uri", first.uri], check=True, stdout=subprocess.DEVNULL)
        label = f"{count} x {size / MEGABYTE:g} MB"
        for way in options.ways:
            runs: dict[tuple[str, str], list[Run]] = defaultdict(list)
            for server in [first, second] * options.rounds:
                for direction, run in there_and_back(server, way, names, work).items():
                    runs[direction, server.name].append(run)
            for direction in ("in", "out"):
                both = [runs[direction, server.name] for server in (first, second)]
                rates = [size * count / MEGABYTE / statistics.median(run.seconds for run in own) for own in both]
                peaks = [max(run.client_bytes for run in own) // MEGABYTE for own in both]
                speed = f"{rates[0]:8.0f} {rates[1]:8.0f} {rates[0] / rates[1]:6.1f}x"
                print(f"{label:16} {way:9} {direction:4} {speed}   client {peaks[0]:5} {peaks[1]:5}", flush=True)
        peaks = [peak_bytes(server.process.pid) // MEGABYTE for server in (first, second)]
        print(f"{label:59} server {peaks[0]:5} {peaks[1]:5}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stipple", type=Path, required=True, help="the stipple program, built for release")
    parser.add_argument("--mongodb", type=Path, required=True, help="the folder with mongod and mongofiles")
    parser.add_argument("--scale", type=float, default=1, help="of the number of files, or of the size of the one")
    parser.add_argument("--rounds", type=int, default=3, help="the median is reported")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ways", nargs="+", choices=["own tool", "pymongo"], default=["own tool", "pymongo"])
    parser.add_argument("--port", type=int, default=12_500, help="Stipple's, and 100 below MongoDB's")
    parser.add_argument("--dir", type=Path, help="on the disk to measure, with room for 5 times the largest case")
    options = parser.parse_args()
    options.stipple, options.mongodb = options.stipple.resolve(), options.mongodb.resolve()
    print(f"{'':32}{'MB a second':^17}{'':11}peak MB of memory\n{'':32}{'Stipple':>8} {'MongoDB':>8} {'ratio':>7}")
    for size, count in (CASES[case] for case in options.cases):
        scaled_size = round(size * options.scale) if count == 1 else size
        with tempfile.TemporaryDirectory(dir=options.dir) as work:
            race(options, scaled_size, max(1, round(count * options.scale)), Path(work).resolve())


if __name__ == "__main__":
    main()
