"""The three hosts that `run` makes, and a cluster on them."""

import os
import subprocess
import time

from pymongo.errors import PyMongoError, ServerSelectionTimeoutError

import pymongo

STIPPLE = os.path.abspath(os.environ["STIPPLE_BIN"])
HOSTS = {"n1": "192.0.2.1", "n2": "192.0.2.2", "n3": "192.0.2.3"}
WAIT_SECONDS_MAX = 120


def on(node, *words):
    return ["ip", "netns", "exec", f"{os.environ['NAMESPACES']}-{node[1:]}", *words]


def eventually(attempt):
    """Repeats `attempt` until it returns something true."""
    deadline = time.monotonic() + WAIT_SECONDS_MAX
    while True:
        try:
            if outcome := attempt():
                return outcome
        except PyMongoError as error:
            outcome = error
        assert time.monotonic() < deadline, outcome
        time.sleep(0.1)


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.password = (folder / "admin.password").read_text().strip()
        self.authority = str(folder / "authority.crt")

    def client(self, nodes=HOSTS, **changes):
        options = {"username": "admin", "password": self.password, "tls": True, "tlsCAFile": self.authority} | changes
        given = {name: value for name, value in options.items() if value is not None}
        return pymongo.MongoClient([HOSTS[node] for node in nodes], **given)

    def failure_of(self, node):
        """Why a driver's heartbeat fails, if it does."""
        with self.client([node], username=None, password=None, serverSelectionTimeoutMS=500) as client:
            try:
                client.admin.command("ping")
            except ServerSelectionTimeoutError as error:
                return str(error)
        return ""

    def is_settled(self):
        status = subprocess.run([STIPPLE, "cluster", "status", self.folder], capture_output=True, text=True)
        return "Every replica and leader is in place" in status.stdout and "down" not in status.stdout
