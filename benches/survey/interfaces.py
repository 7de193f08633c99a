"""Times everyday work through each of Stipple's interfaces, and lists it by its ratio to a peer, worst first.

`stipple serve` and one `mongod` take turns at each line of `lines/`, and both sync every write. A time is the median
of the turns. It includes the client's work, which is most of a short request, so a line on the wire also has the ratio
without the client's processor time. A line whose answers differ or are empty gets no ratio.
"""

import argparse
import contextlib
import gc
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import servers
from lines import catalog, clouds, data, documents, geography, package, pipelines, series, tools, web
from lines.line import Disagreement, Fixture, Line, Side, require_agreement
from pymongo.errors import PyMongoError

SIZES = {"small": data.SMALL_SIZE, "large": 300_000}
#: Longer than the pause before Stipple merges a load.
SETTLE_SECONDS = 2.5
IDLE_WAIT_SECONDS_MAX = 10
LOAD_SECONDS = 0.5


@dataclass
class Turn:
    seconds: float
    waited_seconds: float
    answer: Any


@dataclass
class Row:
    #: The worst is least, and a failure is 0.
    ratio: float
    cells: Sequence[str]

    def __str__(self) -> str:
        return f"| {' | '.join(self.cells)} |"


def timed_row(line: Line, taken: Sequence[Sequence[Turn]]) -> Row:
    own, other = (statistics.median(turn.seconds for turn in turns) for turns in taken)
    own_wait, other_wait = (statistics.median(turn.waited_seconds for turn in turns) for turns in taken)
    times = [f"{seconds * 1000:,.{2 if seconds < 0.1 else 0}f} ms" for seconds in (own, other)]
    waits = f"{other_wait / own_wait:.2f}x" if line.name.startswith("wire") and own_wait > 0 else ""
    return Row(other / own, [*line.heading, *times, f"{other / own:.2f}x", waits, str(len(taken[0]))])


def stored_row(fixture: Fixture, sides: Sequence[Side]) -> Row:
    """With its indexes, and without the space that a server holds free in its files."""
    replies = (side.decoded.command("collStats", fixture.name) for side in sides)
    own, other = (it["storageSize"] - it.get("freeStorageSize", 0) + it["totalIndexSize"] for it in replies)
    figures = [f"{own / 1e6:.1f} MB", f"{other / 1e6:.1f} MB", f"{other / own:.2f}x"]
    return Row(other / own, [f"stored: {fixture.name}", f"{fixture.size:,}", "MongoDB", *figures, "", ""])


def take_turn(line: Line, side: Side, number: int) -> Turn:
    work = line.work if side.is_stipple else line.peer_work or line.work
    given = line.before(side, number)
    # Collecting this script's own data could take longer than the work.
    gc.disable()
    try:
        begun, worked = time.perf_counter(), time.thread_time()
        result = work(side, given)
        worked, seconds = time.thread_time() - worked, time.perf_counter() - begun
    finally:
        gc.enable()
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
        cause = " ".join(f"{getattr(error, 'stderr', None) or error}".split())
        return Row(0, [*line.heading, "", "", f"FAILED: {cause:.400}", "", ""])
    return timed_row(line, taken)


def wait_until_idle(sides: Sequence[Side]) -> None:
    """Work that one server has put off would slow the other."""
    end, used = time.monotonic() + IDLE_WAIT_SECONDS_MAX, -1.0
    while time.monotonic() < end:
        before, used = used, sum(side.server.processor_seconds() for side in sides)
        if used - before < 0.015:
            return
        time.sleep(0.04)


def fill(fixtures: Sequence[Fixture], sides: Sequence[Side]) -> Iterator[Row]:
    yield from (race(fixture.line(), sides, LOAD_SECONDS) for fixture in fixtures)
    large = [fixture for fixture in fixtures if fixture.size > data.SMALL_SIZE]
    time.sleep(SETTLE_SECONDS if large else 0)
    wait_until_idle(sides)
    for side in sides:
        side.client.admin.command("fsync")
    yield from (stored_row(fixture, sides) for fixture in large)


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


def groups(size: int, scan: Path | None) -> Iterator[list[Line]]:
    """Each has servers of its own, since a backup takes all that they hold. Reads come before writes."""
    modules = (pipelines, web, package, geography, series, documents, catalog)
    yield [line for module in modules for line in module.lines(size)]
    yield list(tools.lines(size))
    yield list(clouds.lines(size, scan if size > data.SMALL_SIZE else None))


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
        for group in groups(size, options.scan):
            lines = [line for line in group if is_chosen(line, options)]
            for row in run_group(lines, options) if lines else ():
                print(f"{time.monotonic() - begun:4.0f} s {row}", file=sys.stderr, flush=True)
                rows.append(row)
    if not rows:
        parser.error("no line has such a name")
    print("| Line | Size | Against | Stipple | Peer | Ratio | Without the client | Turns |")
    print("| --- " * 8 + "|")
    print(*sorted(rows, key=lambda row: row.ratio), sep="\n")
    return any(row.ratio == 0 for row in rows)


if __name__ == "__main__":
    sys.exit(main())
