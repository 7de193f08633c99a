"""Each site in turn is cut off under load, with the delay of a wide-area link between the sites."""

import collections
import contextlib
import fcntl
import itertools
import os
import select
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hosts import HOSTS, eventually, on
from pymongo.errors import PyMongoError

DELAY_SECONDS = 0.010
# From linux/if_tun.h.
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


class Links:
    """Carries the packets between the hosts, late, and drops those of a host that is cut off without a word.

    It does so by itself because not every kernel has `tc netem`.
    """

    def __init__(self):
        self.lonely, self.is_open, self.ends = None, True, {}
        for node, host in HOSTS.items():
            self.ends[host] = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(self.ends[host], TUNSETIFF, struct.pack("16sH22x", b"wide", IFF_TUN | IFF_NO_PI))
            subprocess.run(["ip", "link", "set", "dev", "wide", "netns", on(node)[-1]], check=True)
            subprocess.run(on(node, "ip", "link", "set", "dev", "wide", "up"), check=True)

    def carry(self):
        underway = collections.deque()
        while self.is_open:
            patience = max(0, underway[0][0] - time.monotonic()) if underway else 0.1
            for end in select.select(self.ends.values(), [], [], patience)[0]:
                underway.append((time.monotonic() + DELAY_SECONDS, os.read(end, 1 << 16)))
            while underway and underway[0][0] <= time.monotonic():
                packet = underway.popleft()[1]
                source, target = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20])
                if packet[0] >> 4 == 4 and target in self.ends and self.lonely not in (source, target):
                    os.write(self.ends[target], packet)


@pytest.fixture(scope="module")
def links(cluster):
    links = Links()
    with ThreadPoolExecutor() as pool:
        carrying = pool.submit(links.carry)
        try:
            for source, target in itertools.permutations(HOSTS, 2):
                route = ["ip", "route", "add", HOSTS[target], "dev", "wide", "src", HOSTS[source]]
                subprocess.run(on(source, *route), check=True)
            yield links
        finally:
            links.is_open = False
            carrying.result()
            # The devices and their routes go with them.
            for end in links.ends.values():
                os.close(end)


class Writer:
    """Inserts through one router, and notes when each insert was acknowledged."""

    def __init__(self, moves, node):
        self.moves, self.node, self.acknowledged = moves, node, []

    def run(self, stop):
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            with contextlib.suppress(PyMongoError):
                self.moves.insert_one({"_id": f"{self.node}-{number}"})
                self.acknowledged.append((time.monotonic(), f"{self.node}-{number}"))

    def make_progress(self):
        # So many hashed ids reach every shard.
        goal = len(self.acknowledged) + 15
        eventually(lambda: len(self.acknowledged) >= goal)

    def longest_pause(self):
        return max(later[0] - earlier[0] for earlier, later in itertools.pairwise(self.acknowledged))


@pytest.mark.parametrize("lonely", HOSTS)
def test_cutting_off_a_site_under_load_loses_nothing(cluster, links, lonely, capsys):
    eventually(cluster.is_settled)
    stop = threading.Event()
    with contextlib.ExitStack() as stack:
        clients = {node: stack.enter_context(cluster.client([node])) for node in HOSTS}
        survival = clients[lonely].admin.command("clusterStatus")["survival"]
        assert {"kind": "site", "survives": True, "fatal": []} in survival
        clients[lonely].admin.command("shardCollection", f"sites.{lonely}", key={"_id": "hashed"})
        writers = [Writer(client.sites[lonely], node) for node, client in clients.items()]
        others = [writer for writer in writers if writer.node != lonely]
        with ThreadPoolExecutor() as pool:
            running = [pool.submit(writer.run, stop) for writer in writers]
            try:
                for writer in writers:
                    writer.make_progress()
                links.lonely = HOSTS[lonely]
                for writer in others:
                    writer.make_progress()
            finally:
                links.lonely = None
                stop.set()
        for outcome in running:
            outcome.result()
        acknowledged = {key for writer in writers for _, key in writer.acknowledged}
        for writer in writers:
            assert acknowledged <= eventually(lambda writer=writer: {move["_id"] for move in writer.moves.find()})
    with capsys.disabled():
        print(f"\nwithout {lonely}, writes paused for {max(writer.longest_pause() for writer in others):.1f} s")
