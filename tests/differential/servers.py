"""The two servers: those at given addresses, or new ones from given programs, which end with the run."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time

PORT_SPAN = 100


def add_options(parser):
    parser.add_argument("--stipple", required=True, help="HOST:PORT, or the path of the stipple program")
    parser.add_argument("--mongodb", required=True, help="HOST:PORT, or the path of mongod")
    parser.add_argument("--port", type=int, default=12_100, help="where the servers that are started listen")
    parser.add_argument("--database", default=f"differential_{os.getpid()}", help="is overwritten, and then dropped")


@contextlib.contextmanager
def addresses(options):
    def stipple(folder, port):
        return ["serve", "--dir", folder, "--port", port]

    def mongod(folder, port):
        return ["--dbpath", folder, "--port", port, "--bind_ip", "127.0.0.1", "--nounixsocket", "--quiet"]

    with (
        address(options.stipple, stipple, options.port) as ours,
        address(options.mongodb, mongod, options.port + PORT_SPAN - 1) as theirs,
    ):
        yield ours, theirs


@contextlib.contextmanager
def address(given, arguments, port):
    if not os.path.isfile(given):
        yield given
        return
    assert not is_listening(port), f"port {port} is taken"
    with tempfile.TemporaryDirectory() as folder:
        words, quiet = (
            [given, *arguments(folder, str(port))],
            {"RUST_LOG": "warn,stipple_shard::rules=error", **os.environ},
        )
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=quiet)
        try:
            while not is_listening(port):
                assert process.poll() is None, f"{given} did not start"
                time.sleep(0.02)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
