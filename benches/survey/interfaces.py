"""Times everyday work through each of Stipple's interfaces, and lists it by its ratio to a peer, worst first.

`stipple serve` and one `mongod` take turns at each line of `lines/`, and both sync every write. A time is the median
of the turns. It includes the client's work, which is most of a short request, so a line on the wire also has the ratio
without the client's processor time. A line whose answers differ or are empty gets no ratio.
"""

import argparse
import contextlib
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import servers
from lines import catalog, clouds, documents, geography, package, pipelines, series, tools, web
from lines.line import Disagreement, Fixture, Line, Side, require_agreement
from pymongo.errors import PyMongoError

SIZES = {"small": 1000, "large": 300_000}
#: Each group has servers of its own, since a backup takes all that they hold.
GROUPS: list[list[Callable[[int], Iterator[Line]]]] = [
    [pipelines.lines, web.lines, package.lines, geography.lines, series.lines, documents.lines, catalog.lines],
    [tools.lines, clouds.lines],
]
#: Longer than the pause before Stipple merges a load.
SETTLE_SECONDS = 2.5
IDLE_WAIT_SECONDS_MAX = 10


@dataclass
class Turn:
    seconds: float
    waited_seconds: float
    answer: Any


@dataclass
class Row:
    line: Line
    seconds: Sequence[float] = ()
    waited_seconds: Sequence[float] = ()
    failure: str = ""

    @property
    def ratio(self) -> float:
        return 0 if self.failure else self.seconds[1] / self.seconds[0]

    def __str__(self) -> str:
        start = f"| {self.line.name} | {self.line.size:,} | {self.line.peer_name} |"
        if self.failure:
            return f"{start} | | FAILED | {self.failure} |"
        times = " | ".join(f"{seconds * 1000:,.{2 if seconds < 0.1 else 0}f}" for seconds in self.seconds)
        own, other = self.waited_seconds
        waits = f"{other / own:.2f}x" if self.line.name.startswith("wire") and own > 0 else ""
        return f"{start} {times} | {self.ratio:.2f}x | {waits} |"


def take_turn(line: Line, side: Side, number: int) -> Turn:
    work = line.work if side.is_stipple else line.peer_work or line.work
    given = line.before(side, number)
    begun, worked = time.perf_counter(), time.thread_time()
    result = work(side, given)
    worked, seconds = time.thread_time() - worked, time.perf_counter() - begun
    return Turn(seconds, seconds - worked, line.after(side, result))


def race(line: Line, sides: Sequence[Side], seconds: float) -> Row:
    """Both sides take the same turns, so their data stays equal. Runs of turns double, which keeps caches warm."""
    taken: list[list[Turn]] = [[], []]
    begun, numbers = time.perf_counter(), range(1)
    try:
        while numbers:
            for side, turns in zip(sides, taken, strict=True):
                turns += [take_turn(line, side, number) for number in numbers]
            for number in numbers:
                require_agreement(taken[0][number].answer, taken[1][number].answer, line.is_ordered)
            count, spent = numbers.stop, time.perf_counter() - begun
            affordable = int((seconds - spent) / spent * count)
            # One turn may be a cold one, so a line has three unless they would take long.
            wanted = max(min(count, affordable), 3 - count if spent < 3 * seconds else 0)
            numbers = range(count, min(count + wanted, line.turns_max))
    except (Disagreement, PyMongoError, subprocess.CalledProcessError) as error:
        return Row(line, failure=" ".join(f"{getattr(error, 'stderr', None) or error}".split())[:400])
    medians = [statistics.median(turn.seconds for turn in turns) for turns in taken]
    return Row(line, medians, [statistics.median(turn.waited_seconds for turn in turns) for turns in taken])


def wait_until_idle(sides: Sequence[Side]) -> None:
    """Work that one server has put off would slow the other."""
    end, used = time.monotonic() + IDLE_WAIT_SECONDS_MAX, -1.0
    while time.monotonic() < end:
        before, used = used, sum(side.server.processor_seconds() for side in sides)
        if used - before < 0.015:
            return
        time.sleep(0.04)


def fill(fixtures: Sequence[Fixture], sides: Sequence[Side]) -> Iterator[Row]:
    for fixture in fixtures:
        yield race(fixture.line(), sides, 0.001)
    time.sleep(SETTLE_SECONDS if any(fixture.size > SIZES["small"] for fixture in fixtures) else 0)
    for side in sides:
        side.client.admin.command("fsync")


def run_group(lines: Sequence[Line], options: argparse.Namespace) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.dir)))
        pair = [
            servers.stipple(options.stipple, folder / "stipple-data", options.port),
            servers.mongodb(options.mongodb, folder / "mongodb-data", options.port + servers.PEER_PORT_OFFSET),
        ]
        sides = [stack.enter_context(Side(stack.enter_context(server), folder, options)) for server in pair]
        yield from fill(list({own.name: own for line in lines for own in line.needs}.values()), sides)
        for line in lines:
            wait_until_idle(sides)
            yield race(line, sides, options.seconds)


def is_chosen(line: Line, options: argparse.Namespace) -> bool:
    has_peer = not line.peer_option or getattr(options, line.peer_option)
    return bool(has_peer) and (not options.only or any(text in line.name for text in options.only))


def main() -> int:
    parser = servers.parser(__doc__)
    parser.add_argument("--mongosh", type=servers.existing_path, help="the program; its lines are left out without it")
    parser.add_argument("--pdal", type=servers.existing_path, help="likewise")
    parser.add_argument("--scan", type=servers.existing_path, help="a LAS or LAZ file, for the large generated one")
    parser.add_argument("--only", action="append", metavar="TEXT", help="only lines with this in their names")
    parser.add_argument("--size", choices=SIZES, help="only this one")
    parser.add_argument("--seconds", type=float, default=0.15, help="for a line on both sides, unless it is slow")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    rows, begun = [], time.monotonic()
    for size in [SIZES[options.size]] if options.size else SIZES.values():
        for group in GROUPS:
            lines = [line for declare in group for line in declare(size) if is_chosen(line, options)]
            for row in run_group(lines, options) if lines else ():
                print(f"{time.monotonic() - begun:4.0f} s {row}", file=sys.stderr, flush=True)
                rows.append(row)
    if not rows:
        parser.error("no line has such a name")
    print("| Line | Size | Peer | Stipple, ms | Peer, ms | Ratio | Without the client |")
    print("| --- " * 7 + "|")
    print(*sorted(rows, key=lambda row: row.ratio), sep="\n")
    return any(row.failure for row in rows)


if __name__ == "__main__":
    sys.exit(main())
