"""Times each family of operators on Stipple and on MongoDB, with the same documents, indexes and commands.

The lines are in `families/`. A line's answers must agree before it is timed, so it should return few documents.
"""

import argparse
import importlib
import pathlib
import signal
import statistics
import sys
import time

import bson

import compare
import listings
import pymongo
import servers
import wire
from pair import Pair

FAMILIES = sorted(path.stem for path in (pathlib.Path(__file__).parent / "families").glob("[a-z]*.py"))


def load(address, database, count):
    with pymongo.MongoClient(address) as client:
        client.drop_database(database)
        for name, (documents, indexes) in listings.collections(count).items():
            for keys in indexes:
                client[database][name].create_index(keys)
            client[database][name].insert_many(documents)
        client.admin.command("fsync")


def seconds_for(server, database, command, seconds):
    """The median time for a whole answer, which is not decoded. A write is synced on both servers."""
    message, times, end = wire.message(database, command), [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        server.send(message)
        reply = server.receive()
        times.append(time.perf_counter() - start)
    reply = bson.decode(reply)
    assert reply["ok"] and not reply.get("cursor", {}).get("id"), f"{command} failed or needs a getMore"
    return statistics.median(times)


def time_line(pair, case, seconds):
    """Gives the ratio, or None if the answers disagree."""
    if case.changed():
        case.command["writeConcern"], case.changes = {"w": 1, "j": True}, ()
    (ours, theirs), messages = pair.answers(case)
    if (
        "error" in theirs
        or theirs.get("documents") == []
        and not writes_out(case)
        or not compare.agree(case, ours, theirs)
    ):
        print(f"| {case.label} | WRONG or empty: {str(ours)[:200]} {messages[0]} | {str(theirs)[:200]} {messages[1]} |")
        return None
    ours, theirs = (seconds_for(one, pair.database, case.command, seconds) for one in (pair.stipple, pair.mongodb))
    print(f"| {case.label} | {ours * 1000:.2f} | {theirs * 1000:.2f} | {theirs / ours:.1f}x |", flush=True)
    return theirs / ours


def writes_out(case):
    return any("$out" in stage or "$merge" in stage for stage in case.command.get("pipeline", []))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    servers.add_options(parser)
    parser.add_argument("families", nargs="*", default=FAMILIES, help=f"of {', '.join(FAMILIES)}; all by default")
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each line on each server")
    parser.add_argument("--only", action="append", metavar="LABEL", help="only lines with such a label")
    options = parser.parse_intermixed_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with servers.addresses(options) as addresses:
        for address in addresses:
            load(address, options.database, options.documents)
        pair, ratios = Pair(*addresses, options.database, shards=1), []
        print("| Line | Stipple, ms | MongoDB, ms | Ratio |\n| --- | --- | --- | --- |")
        for family in options.families:
            lines = importlib.import_module(f"families.{family}").LINES
            chosen = [case for case in lines if not options.only or case.label in options.only]
            ratios += [time_line(pair, case, options.seconds) for case in chosen]
        pair.clear()
    return None in ratios


if __name__ == "__main__":
    sys.exit(main())
