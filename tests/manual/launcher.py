"""Stands in for `stipple serve`, `stipple cluster init` and `stipple cluster up` in an example.

It makes the page's own port the default. A server goes to the background once it is ready, as if the reader had turned
to another terminal, and takes the place of the page's earlier server on that port.
"""

import http.client
import os
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path


def status(port):
    """That of the readiness probe, or None if nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


def main(words):
    stipple, is_up = os.environ["STIPPLE_BIN"], words[:2] == ["cluster", "up"]
    if not is_up and "--port" not in words:
        words += ["--port", os.environ["PAGE_PORT"]]
    if words[:2] == ["cluster", "init"]:
        os.execv(stipple, ["stipple", *words])
    if is_up:
        nodes = tomllib.loads(Path(words[2], "cluster.toml").read_text())["node"]
        ports = [node["client_port"] for node in nodes if "client_port" in node]
    else:
        ports = [int(words[words.index("--port") + 1])]

    record = Path(os.environ["HOME"], f"server-{ports[0]}")
    if record.exists():
        os.kill(int(record.read_text()), signal.SIGTERM)
        while any(map(status, ports)):
            time.sleep(0.02)
    output, log = record.with_suffix(".out"), record.with_suffix(".log")
    server = subprocess.Popen([stipple, *words], stdout=output.open("w"), stderr=log.open("w"))
    record.write_text(str(server.pid))
    while not output.read_text() or any(status(port) != 200 for port in ports):
        if server.poll() is not None:
            sys.exit(f"the server did not start: {log.read_text()}")
        time.sleep(0.02)
    print(output.read_text(), end="")


main(sys.argv[1:])
