"""Runs the binary that STIPPLE_BIN names, on free ports, and leaves no process behind."""

import contextlib
import os
import signal
import socket
import subprocess
import time

import pymongo

STIPPLE = os.environ["STIPPLE_BIN"]
PORT_SPAN = 100


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def free_port():
    """The first of a range of free ports, below those that the system hands to outgoing connections."""
    return next(
        first for first in range(10_100, 12_000, PORT_SPAN) if all(map(is_free, range(first, first + PORT_SPAN)))
    )


@contextlib.contextmanager
def running(directory, replicas, wrapper=()):
    """Yields a client of `stipple serve` if `replicas` is 1, else of the first router of a cluster."""
    port = free_port()
    if replicas == 1:
        words = ["serve", "--dir", directory, "--port", str(port)]
    else:
        layout = ["--shards", "3", "--replicas", str(replicas), "--port", str(port)]
        subprocess.run([STIPPLE, "cluster", "init", directory, *layout], check=True)
        words = ["cluster", "up", directory]
    process = subprocess.Popen([*wrapper, STIPPLE, *words], start_new_session=True)
    try:
        while is_free(port):
            assert process.poll() is None, "the server did not start"
            time.sleep(0.05)
        with pymongo.MongoClient("127.0.0.1", port) as client:
            yield client
    finally:
        if process.poll() is None:
            # As Ctrl-C does, this reaches both a wrapper and the server under it.
            os.killpg(process.pid, signal.SIGINT)
        process.wait()
