"""Each write is acknowledged only after a majority has synced its log bytes, as the system calls show.

`kill -9` cannot show this, because it leaves the page cache. Every write here carries a marker by which its request and
its log bytes are found in the trace. strace also delays each sync, so a reply that did not wait would come first.
"""

import dataclasses
import math
import re

import pytest

from servers import running

READS = {"read", "recvfrom"}
WRITES = {"write", "writev", "pwrite64", "pwritev", "sendto", "sendmsg"}
SYNCS = {"fsync", "fdatasync"}


@dataclasses.dataclass
class Call:
    """One system call. It began and ended at these lines of the trace, whose order is the order of events."""

    name: str
    file: str
    text: str
    began: int
    ended: float = math.inf


def parse(lines):
    calls, unfinished = [], {}
    for number, line in enumerate(lines):
        thread, text = line.split(maxsplit=1)
        if start := re.match(r"(\w+)\(\d+<(TCP:\[.*?\]|[^>]*)>", text):
            call = Call(start[1], start[2], text, number)
            calls.append(call)
        elif text.startswith("<...") and thread in unfinished:
            call = unfinished.pop(thread)
            call.text += text
        else:
            continue
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = call
        else:
            call.ended = number
    return calls


def logs_synced_before_reply(calls, marker, port):
    """The log folders in which the bytes of the marked write were synced by the time that its reply was sent."""

    def between(names, after, before=math.inf):
        return (call for call in calls if call.name in names and after < call.began and call.ended < before)

    request = next(call for call in between(READS, -1) if marker in call.text and f":{port}->" in call.file)
    reply = next(call for call in between(WRITES, request.ended) if call.file == request.file)
    return {
        append.file.rpartition("/")[0]
        for append in between(WRITES, request.ended, reply.began)
        if "/log/" in append.file and marker in append.text
        for sync in between(SYNCS, append.ended, reply.began)
        if sync.file == append.file and re.search(r"\)\s+= 0", sync.text)
    }


@pytest.mark.parametrize("replicas", [1, 3])
def test_every_acknowledgement_follows_a_majority_of_syncs(tmp_path, replicas):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-yy", "-s", "4096", "-o", trace, "-e", "trace=" + ",".join(READS | WRITES | SYNCS)]
    strace += ["-e", "inject=fsync,fdatasync:delay_enter=10ms"]
    markers = []

    def marker():
        markers.append(f"marker-{len(markers)}-end")
        return markers[-1]

    with running(tmp_path / "data", replicas, strace) as client:
        port, points = client.address[1], client.survey.points
        client.admin.command("shardCollection", "survey.points", key={"_id": "hashed"})
        for n in range(12):
            points.insert_one({"_id": n, "note": marker()})
            assert points.update_one({"_id": n}, {"$set": {"note": marker()}}).modified_count == 1
            assert points.find_one_and_replace({"_id": n}, {"note": marker()})
            assert points.update_many({}, {"$set": {"note": marker()}}).modified_count == n + 1

    calls = parse(trace.read_text().splitlines())
    for each in markers:
        assert len(logs_synced_before_reply(calls, each, port)) > replicas // 2, each


@pytest.mark.parametrize(("order", "synced"), [("01234", 1), ("01243", 0), ("02314", 0)])
def test_the_check_refuses_a_sync_that_ends_too_late_or_starts_too_early(order, synced):
    socket, log = "7<TCP:[127.0.0.1:1->127.0.0.1:2]>", "8</n1/log/1>"
    lines = [
        f'1 recvfrom({socket}, "marker", 6, 0, NULL, NULL) = 6',
        f'3 pwrite64({log}, "marker", 6, 0) = 6',
        f"2 fdatasync({log} <unfinished ...>",
        "2 <... fdatasync resumed>) = 0",
        f'1 sendto({socket}, "ok", 2, 0, NULL, 0) = 2',
    ]
    assert len(logs_synced_before_reply(parse(lines[int(at)] for at in order), "marker", 1)) == synced
