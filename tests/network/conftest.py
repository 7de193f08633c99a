"""One cluster for all the tests, set up as docs/security.md says, with each host a site."""

import contextlib
import shutil
import subprocess

import pytest
from hosts import HOSTS, STIPPLE, Cluster, eventually, on


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("hosts")
    folder = scratch / "cluster"
    layout = ["--hosts", ",".join(HOSTS.values()), "--sites", "east,west,north"]
    subprocess.run([STIPPLE, "cluster", "init", folder, *layout], check=True)
    cluster, extras = Cluster(folder), {"n2": ["--listen", "0.0.0.0"], "n3": ["--data", scratch / "data"]}
    with contextlib.ExitStack() as stack:
        for node, host in HOSTS.items():
            copy = shutil.copytree(folder / "hosts" / host, scratch / node)
            log = stack.enter_context(open(scratch / f"{node}.log", "w"))
            command = on(node, STIPPLE, "node", copy, *extras.get(node, []))
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log))
            stack.callback(process.kill)
            assert b"ready" in process.stdout.readline(), (scratch / f"{node}.log").read_text()
        eventually(cluster.is_settled)
        yield cluster
    assert (scratch / "data" / "owner").exists() and not (scratch / "n3" / "n3").exists()
    for node in HOSTS:
        log = (scratch / f"{node}.log").read_text()
        assert "panicked" not in log and cluster.password not in log
