"""Sorts, and the options of `find`, `count`, `distinct`, `getMore` and `killCursors`."""

import re

from bson import Int64

import values
from areas._calls import odd
from scenario import Case, Scenario, aggregate, find

ABOVE_HALF = values.Decimal128("0.5" + "0" * 30 + "1")
SIMPLE = {"locale": "simple"}
OPTIONS = {
    "find": {
        "filter": [{}, {"a": {"$gt": 1}}, {"$expr": {"$lt": ["$_id", "$$n"]}}],
        "projection": [{}, {"a": 1}],
        **{name: [0, 1, 3, 2.5, Int64(100), -1, ABOVE_HALF] for name in ["skip", "limit", "batchSize"]},
        **{name: [True, False] for name in ["singleBatch", "allowDiskUse", "allowPartialResults", "noCursorTimeout"]},
        **{name: [False] for name in ["returnKey", "showRecordId", "tailable", "awaitData", "oplogReplay"]},
        "let": [{"n": 4}, {"m": 2, "n": {"$add": ["$$m", 1]}}, {"n": "$$REMOVE"}, {"n": "$a"}, {"N": 1}, {"n": "$$m"}],
        "collation": [{}, SIMPLE, {**SIMPLE, "strength": 1}, {"strength": 1}, {"locale": 1}, {"locale": ""}],
        "comment": ["a"],
        "other": [1],
    },
    "count": {
        "query": [{}, {"a": {"$gt": 1}}, {"$expr": {"$lt": [1, "$a"]}}],
        **{name: [0, 1, 3, 2.5, Int64(100), -2] for name in ["skip", "limit"]},
        "collation": [{}, SIMPLE],
        "fields": [{"a": 1}],
        "let": [{}],
    },
    "distinct": {"key": ["a", "", "a.", "$a", "a\0"], "query": [{}, {"a": {"$gt": 1}}], "collation": [{}, SIMPLE]},
    "getMore": {"getMore": [Int64(0), 5], "collection": ["c", "", "d"], "batchSize": [0, 1, -1, 2.5], "term": [1]},
    "killCursors": {"killCursors": ["d", ""], "cursors": [[], [Int64(1), Int64(1)], [1], [None], ["a"]]},
}
COMMANDS = {
    "find": {"find": "c", "sort": {"_id": 1}},
    "count": {"count": "c"},
    "distinct": {"distinct": "c", "key": "_id"},
    "getMore": {"getMore": Int64(5), "collection": "c"},
    "killCursors": {"killCursors": "c", "cursors": [Int64(5)]},
}
BAD_ORDERS = [{"$natural": 1, "a": 1}, {"$natural": 2}, {"": 1}, {"a.": 1}, {"$a": 1}, {"a": {}}]
BAD_ORDERS += [values.Pairs([("a", 1), ("a", 1)]), *({"a": {"$meta": name}} for name in ["textScore", "indexKey", 1])]


def with_options(chance):
    name = chance.choice(["find", "find", "find", *COMMANDS])
    command, options = dict(COMMANDS[name]), OPTIONS[name]
    chosen = chance.sample(list(options), chance.randint(1, 2))
    # Which of two faults is reported is left open, so only a lone option may have a wrong type.
    for option in chosen[:1] if chance.random() < 0.6 else ():
        value = odd(chance) if chance.random() < 0.5 else chance.choice(options[option])
        is_lacking = value is True and option in ("returnKey", "showRecordId", "tailable")
        command[option] = False if is_lacking else "a" if value == values.symbol("a") else value
    if name == "find" and len(command) == 2:
        command |= {"let": chance.choice(options["let"]), "filter": options["filter"][2]}
    return Case(f"{name} options", command, ordered=True, any_number=name == "distinct")


def order(chance):
    if chance.random() < 0.1:
        return chance.choice([*BAD_ORDERS, {"a": odd(chance), "_id": 1}, {"$natural": 1}, {"$natural": -1}])
    return {values.path(chance): chance.choice([1, -1]) for _ in range(chance.choice([1, 1, 2]))} | {"_id": 1}


def case(chance):
    match chance.choice(["options", "options", "sort", "$sort", "distinct"]):
        case "options":
            return with_options(chance)
        case "sort":
            window = chance.choice([{}, {"limit": 5}, {"skip": 3, "limit": 4}, {"batchSize": 3}])
            return find("sort", ordered=True, sort=order(chance), projection={"_id": 1}, **window)
        case "$sort":
            return aggregate("$sort", [{"$sort": order(chance)}, {"$project": {"_id": 1}}], ordered=True)
        case _:
            return Case("distinct", {"distinct": "c", "key": values.path(chance)}, any_number=True)


def scenario(chance):
    exists = chance.random() < 0.9
    documents = values.documents(chance, chance.choice([3, 6, 20])) if exists else []
    return Scenario(documents, [case(chance) for _ in range(40)], exists=exists)


def excuse(case, ours, theirs, is_sharded):
    is_refused_by_one = {ours.get("error"), theirs.get("error")} == {None, 2}
    if case.label in ("sort", "$sort") and is_refused_by_one and re.search(r"\.[01]", repr(case.command)):
        return "Positions in a sort"
    return None
