"""Sends seeded, generated cases to Stipple and to MongoDB, and fails if they disagree. README.md has the details."""

import argparse
import collections
import importlib
import itertools
import pathlib
import random
import signal
import sys

import compare
import servers
import wire
from notation import show
from pair import FLUSHES, Pair

HERE = pathlib.Path(__file__).parent
AREAS = sorted(path.stem for path in (HERE / "areas").glob("[a-z]*.py"))
DOCUMENTED = "".join((HERE / page).read_text() for page in ("differences.md", "../../docs/compatibility.md"))
# An area whose cases nearly all fail, or find nothing, would agree without showing much.
TELLING_SHARE_MIN = 0.25


class Tally:
    def __init__(self):
        self.cases = self.telling = 0
        self.excused = collections.Counter()
        self.faults = collections.defaultdict(list)


def try_area(pair, name, options):
    area, tally = importlib.import_module(f"areas.{name}"), Tally()
    for number in itertools.count() if options.scenario is None else [options.scenario]:
        if tally.cases >= options.cases:
            break
        chance = random.Random(f"{name} {options.seed} {number}")
        scenario = area.scenario(chance)
        scenario.cases = [case for case in scenario.cases if not options.only or case.label in options.only]
        assert tally.cases or scenario.cases or number < 1000, "no case has such a label"
        if scenario.cases:
            flush, is_sharded = chance.choice(FLUSHES), chance.random() < 0.5
            try_scenario(pair, area, scenario, number, flush, is_sharded, tally)
    return tally


def try_scenario(pair, area, scenario, number, flush, is_sharded, tally):
    is_sharded = is_sharded and scenario.exists and scenario.shard_key is not None
    where = f"scenario {number}, {flush}, {'sharded' if is_sharded else 'whole'}"
    try:
        pair.set_up(scenario, flush, is_sharded)
        for case in scenario.cases:
            (ours, theirs), messages = pair.answers(case)
            agrees = compare.agree(case, ours, theirs)
            tally.cases += 1
            shows_something = theirs.get("documents") != [] or bool(case.changed())
            tally.telling += "error" not in theirs and "writeErrors" not in theirs and shows_something
            if not agrees:
                excuse = getattr(area, "excuse", lambda *_: None)(case, ours, theirs, is_sharded)
                if excuse:
                    assert excuse in DOCUMENTED, f"differences.md does not list '{excuse}'"
                    tally.excused[excuse] += 1
                else:
                    tally.faults[case.label].append(describe(where, scenario, case, ours, theirs, messages))
            if case.changed() and (not agrees or scenario.resets and differs_from_start(scenario, case, theirs)):
                pair.refill(scenario, flush, case.changed())
    except wire.Refused as refusal:
        tally.cases += 1
        tally.faults["setting up"].append([where, str(refusal)])


def differs_from_start(scenario, case, answer):
    return case.changed() != ("c",) or show(answer["collection c"]) != show(scenario.documents)


def describe(where, scenario, case, ours, theirs, messages):
    """Leaves out the documents on which the two agree, and shows the given ones behind the others."""
    ours, theirs, ids = dict(ours), dict(theirs), []
    for name in ours.keys() & theirs.keys():
        if (name == "documents" or name.startswith("collection ")) and type(ours[name]) is type(theirs[name]) is list:
            left, right = unmatched(case, ours[name], theirs[name]), unmatched(case, theirs[name], ours[name])
            if left or right or name != "documents":
                ours[name], theirs[name] = left[:3], right[:3]
                ids += [one["_id"] for one in left[:3] + right[:3] if isinstance(one, dict) and "_id" in one]
    wanted = case.command.get("filter") or (case.command.get("updates") or [{}])[0]
    ids += [wanted.get("q", wanted).get("_id")] if is_plain_filter(wanted) else []
    given = [one for one in scenario.documents if one.get("_id") in ids or len(scenario.documents) == 1]
    lines = [where + (f", indexes {show(scenario.indexes)}" if scenario.indexes else ""), show(case.command)]
    lines += [f"given   {show(given)}"] * bool(given)
    return [*lines, f"Stipple {show(ours)} {messages[0]}", f"MongoDB {show(theirs)} {messages[1]}"]


def is_plain_filter(wanted):
    return isinstance(wanted, dict) and isinstance(wanted.get("q", wanted), dict)


def unmatched(case, documents, others):
    return [one for one in documents if not any(compare.same(case, one, other) for other in others)]


def report(name, tally, options):
    """Says whether the area passed."""
    for label, faults in sorted(tally.faults.items()):
        print(f"\n=== {name}: {label}: {len(faults)}")
        for lines in sorted(faults, key=lambda lines: len(lines[1]))[: options.examples]:
            print("- " + "\n  ".join(line[: options.width] for line in lines))
    disagreeing, excused = sum(map(len, tally.faults.values())), tally.excused.total()
    print(f"{name}: {tally.cases} cases, {tally.telling} with results, {disagreeing} disagree, {excused} excused")
    for excuse, count in tally.excused.most_common():
        print(f"  {count} {excuse}")
    is_telling = options.only or options.scenario is not None or tally.telling >= TELLING_SHARE_MIN * tally.cases
    if not is_telling:
        print("  Too few cases have results.")
    sys.stdout.flush()
    return is_telling and not disagreeing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    servers.add_options(parser)
    parser.add_argument("areas", nargs="*", default=AREAS, help=f"of {', '.join(AREAS)}; all by default")
    parser.add_argument("--cases", type=int, default=500, help="at least so many in each area")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenario", type=int, help="only the scenario with this number")
    parser.add_argument("--only", action="append", metavar="LABEL", help="only cases with such a label")
    parser.add_argument("--examples", type=int, default=3, help="how many disagreements to show for each label")
    parser.add_argument("--width", type=int, default=600, help="where to cut a line of one")
    options = parser.parse_intermixed_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with servers.addresses(options) as (stipple, mongodb):
        pair = Pair(stipple, mongodb, options.database)
        tallies = [(name, try_area(pair, name, options)) for name in options.areas]
        pair.clear()
    passed = [report(name, tally, options) for name, tally in tallies]
    cases, excused = (sum(each) for each in zip(*((t.cases, t.excused.total()) for _, t in tallies), strict=True))
    print(f"{cases} cases, {excused} excused: {'passed' if all(passed) else 'FAILED'}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
