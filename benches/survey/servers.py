"""Starts Stipple and its peers on this machine, and ends them. It needs Linux."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import pymongo

Document = dict[str, Any]
Words = Sequence[str | Path]

#: Stipple may take the ports between its own and the peer's.
PEER_PORT_OFFSET = 100
START_SECONDS_MAX = 60
STOP_SECONDS_MAX = 30


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def peak_bytes(process: int) -> int:
    """The most that has been resident, mapped files included."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return max((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM:")), default=0)


class Server:
    """A process that listens on a port from the start of a `with` block to its end."""

    def __init__(self, name: str, words: Words, port: int, **popen_options: Any) -> None:
        self.name, self.words, self.port, self.popen_options = name, words, port, popen_options

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def uri(self) -> str:
        """Both servers then sync a write before they acknowledge it. Under `majority`, a lone MongoDB 8.3 does not."""
        return f"mongodb://127.0.0.1:{self.port}/?w=1&journal=true"

    def connect(self, **options: Any) -> pymongo.MongoClient[Any]:
        return pymongo.MongoClient(self.uri, **options)

    def start(self) -> None:
        if is_listening(self.port):
            raise SystemExit(f"port {self.port} is taken")
        quiet = {"RUST_LOG": "error", **os.environ}
        self.process = subprocess.Popen(self.words, stdout=subprocess.DEVNULL, env=quiet, **self.popen_options)
        deadline = time.monotonic() + START_SECONDS_MAX
        while not is_listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise SystemExit(f"{self.name} did not start")
            time.sleep(0.002)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS_MAX)
        self.process.kill()
        self.process.wait()

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def stipple(program: Path, folder: Path, port: int, shards: int = 1) -> Server:
    """`stipple serve`, or with several shards a cluster that keeps one replica of each."""
    if shards == 1:
        return Server("Stipple", [program, "serve", "--dir", folder, "--port", str(port)], port)
    layout = ["--shards", str(shards), "--replicas", "1", "--port", str(port)]
    subprocess.run([program, "cluster", "init", folder, *layout], check=True, stdout=subprocess.DEVNULL)
    return Server("Stipple", [program, "cluster", "up", folder], port)


def mongodb(programs: Path, folder: Path, port: int) -> Server:
    folder.mkdir()
    network = ["--bind_ip", "127.0.0.1", "--nounixsocket", "--port", str(port)]
    return Server("MongoDB", [programs / "mongod", "--dbpath", folder, *network], port)


def existing_path(text: str) -> Path:
    """It is absolute, so that it holds in any working folder."""
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parser(description: str | None, *, with_mongodb: bool = True) -> argparse.ArgumentParser:
    """With the options that every script has."""
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--stipple", type=existing_path, required=True, help="the stipple program, built for release")
    if with_mongodb:
        made.add_argument("--mongodb", type=existing_path, required=True, help="the folder of mongod and its tools")
    made.add_argument("--port", type=int, default=12_500, help="the first of 300 free ports")
    made.add_argument("--dir", type=existing_path, help="a folder on the disk to measure; by default a temporary one")
    return made
