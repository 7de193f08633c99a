"""Indexes: their definitions, what they refuse, and that they change no result unless a hint names them."""

from math import inf, nan

from bson import Decimal128, Int64

import values
from scenario import Case, Scenario, aggregate, find

PATHS = ["a", "b", "c", "a", "b", "a.b", "a.c", "b.a", "a.0", "a.b.c"]
FILTERS = [{"a": {"$gt": 1}}, {"b": {"$exists": True}}, {"c": {"$type": "number"}}, {"b": {"$in": [0, 1, None]}}]
FILTERS += [{"$or": [{"a": 1}, {"c": {"$lte": 2}}]}, {"a.b": {"$gte": 0}, "c": 2}]
BAD_FILTERS = [{"a": {"$ne": 1}}, {"a": {"$exists": False}}, {"a": {"$size": 1}}, {"$expr": True}, {"a": {"$no": 1}}]
BAD_FILTERS += [{"$nor": [{"a": 1}]}, {"$jsonSchema": {}}, {"$where": "1"}, {"a": {"$elemMatch": {"b": 1}}}]
ODD = [True, False, 0, 1, -1, 2, 1.5, Int64(3), Decimal128("1"), nan, inf, 2**31, "x", "", None, {}, []]
OPTIONS = "name v ns background unique sparse hidden expireAfterSeconds dropDups min 2dsphereIndexVersion no".split()
KEYS = [{}, {"": 1}, {"a.": 1}, {"$a": 1}, {"a.$id": 1}, {"_id": 1}, {"_id": -1}, {"_id": "hashed"}, 5]
KEYS += [{"a": "hashed", "b": "hashed"}, {"a": "hashed", "b": "2dsphere"}, {f"a{n}": 1 for n in range(33)}]
# Nothing is so old that it expires.
CENTURY_SECONDS = 2**31 - 1


def key(chance):
    return {path: chance.choice([1, 1, -1]) for path in chance.sample(PATHS, chance.choice([1, 1, 2, 2, 3]))}


def index(chance, name, unique=0.0):
    spec = {"key": key(chance), "name": name}
    if chance.random() < unique:
        spec["unique"] = True
    elif chance.random() < 0.1:
        spec["key"][next(iter(spec["key"]))] = "hashed"
    return spec | chance.choice([{}, {}, {"sparse": True}, {"partialFilterExpression": chance.choice(FILTERS)}])


def element(chance):
    return chance.choice([values.small, values.small, values.small, values.scalar])(chance)


def listed(chance):
    """A value that is often an array, of scalars or of documents."""
    roll = chance.random()
    if roll < 0.3:
        return [element(chance) for _ in range(chance.choice([0, 1, 2, 3, 12]))]
    if roll < 0.45:
        return [{name: listed(chance) for name in chance.sample("bc", chance.randint(0, 2))} for _ in range(2)]
    return values.value(chance, 1) if roll < 0.6 else element(chance)


def document(chance, arrays="abc"):
    names = [name for name in "abc" if chance.random() < 0.8]
    return {name: listed(chance) if name in arrays else element(chance) for name in names}


def condition(chance):
    operand = values.value(chance, 1) if chance.random() < 0.2 else element(chance)
    compared = {chance.choice(["$eq", "$eq", "$gt", "$gte", "$lt", "$lte"]): values.small(chance)}
    tests = [
        {"$eq": operand},
        compared,
        compared,
        {"$gte": 0, "$lt": 3},
        {"$in": [operand, 2, None][: chance.randint(1, 3)]},
    ]
    tests += [
        {"$all": [1, 2]},
        {"$elemMatch": {"$gt": 0, "$lt": 3}},
        {"$elemMatch": {"b": compared}},
        {"$exists": False},
    ]
    return {chance.choice(PATHS): chance.choice(tests)}


def filter_(chance):
    roll = chance.random()
    if roll < 0.15:
        return {"$or": [condition(chance), condition(chance)]}
    return condition(chance) | (condition(chance) if roll < 0.5 else {})


def without_hashes(spec):
    return spec | {"key": {path: 1 if kind == "hashed" else kind for path, kind in spec["key"].items()}}


def reads(chance):
    """Only `a` has arrays, so every index can be built."""
    specs = [without_hashes(index(chance, f"i{n}")) for n in range(4)]
    specs = [spec for spec in specs if sum(path[0] == "a" for path in spec["key"]) < 2]
    # Under an index on a position, MongoDB finds other documents for null than its own scan does.
    specs = [spec for spec in specs if "a.0" not in spec["key"]]
    specs = list({str(spec["key"]): spec for spec in specs}.values())
    documents = [{"_id": n, **document(chance, "a")} for n in range(chance.choice([30, 300]))]
    cases = [find("filter", filter_(chance), hint={"$natural": 1}) for _ in range(2)]
    cases += [Case("multikey", {"count": "c", "query": filter_(chance)}) for _ in range(10)]
    cases += [find("multikey", filter_(chance)) for _ in range(15)]
    for spec in specs:
        hint, query = chance.choice([spec["name"], spec["key"]]), chance.choice([{}, filter_(chance)])
        cases += [find("hint", query, hint=hint), Case("hint", {"count": "c", "query": query, "hint": hint})]
        cases += [aggregate("hint", [{"$match": query}, {"$project": {"c": 1}}], {"hint": hint})]
    cases += [find("bad hint", hint=chance.choice(["no", {"no": 1}, {"$natural": 0}, *ODD]))]
    return Scenario(documents, cases, indexes=specs)


def orders(chance):
    """The order that a hint gives, and `min` and `max`. The key ends with `_id`, so nothing ties."""
    pattern = {name: chance.choice([1, -1]) for name in [*chance.sample("abc", chance.randint(1, 2)), "_id"]}
    spec = {"key": pattern, "name": "i"} | chance.choice([{}, {"partialFilterExpression": FILTERS[0]}])
    cases = [find("order", chance.choice([{}, {"c": {"$gt": 0}}]), True, hint="i", limit=n, skip=2) for n in (0, 5)]
    for _ in range(12):
        names = chance.choice([["min"], ["max"], ["min", "max"]])
        bounds = {name: {path: element(chance) for path in pattern} for name in names}
        cases.append(find("min and max", None, True, hint="i", **bounds))
    cases += [find("min and max", min={"no": 1}, hint="i"), find("min and max", max=pattern)]
    return Scenario([{"_id": n, **document(chance, "")} for n in range(40)], cases, indexes=[spec], shard_key=None)


def write(chance, fixed):
    """`fixed` has the fields that every filter names and no update changes."""
    own, arrays = {"_id": chance.randint(0, 25), **fixed}, chance.choice(["", "", "a", "abc"])
    name = chance.choice("abc")
    changes = [{"$set": {name: element(chance)}}, {"$set": {name: listed(chance)}}, {"$unset": {name: 1}}]
    update = chance.choice([*changes, {**fixed, **document(chance, arrays)}])
    kind, upsert = (
        chance.choice(["insert", "insert", "update", "update", "findAndModify", "delete"]),
        chance.random() < 0.5,
    )
    if kind == "insert":
        batch = [
            {"_id": chance.randint(0, 25), **fixed, **document(chance, arrays)} for _ in range(chance.randint(1, 4))
        ]
        return Case(kind, {"insert": "c", "documents": batch, "ordered": chance.random() < 0.5})
    if kind == "update":
        first = {"q": own, "u": update, "upsert": upsert, "multi": update in changes and chance.random() < 0.4}
        second = {"q": own | {"_id": chance.randint(0, 25)}, "u": update, "upsert": True}
        ordered = first["multi"] or chance.random() < 0.5
        return Case(kind, {"update": "c", "updates": [first, second], "ordered": ordered})
    if kind == "delete":
        return Case(kind, {"delete": "c", "deletes": [{"q": own, "limit": 0}]})
    return Case(kind, {"findAndModify": "c", "query": own, "update": update, "upsert": upsert})


def writes(chance):
    spec = index(chance, "i", unique=0.8)
    if chance.random() < 0.5:
        return Scenario([], [write(chance, {}) for _ in range(40)], indexes=[spec], shard_key=None)
    spec["key"] = {"k": 1} | spec["key"]
    cases = [write(chance, {"k": 1}) for _ in range(40)]
    return Scenario([], cases, indexes=[spec], shard_key={"k": "hashed"})


def builds(chance):
    arrays = chance.choice(["", "a", "abc"])
    documents = [{"_id": n, **document(chance, arrays)} for n in range(chance.choice([2, 4, 8]))]
    cases = []
    for _ in range(8):
        spec = index(chance, "i", unique=0.7)
        cases += [Case("build", {"createIndexes": "c", "indexes": [spec]}), Case("build", {"listIndexes": "c"})]
        cases += [write(chance, {}), Case("build", {"dropIndexes": "c", "index": "*"})]
    return Scenario(documents, cases, shard_key=None)


def locations(chance):
    """Unique geo indexes, over points that are the same or far apart."""
    kind = chance.choice(["2d", "2dsphere"])

    def place():
        pair = [chance.randint(0, 2), chance.randint(0, 2)]
        stored = pair if kind == "2d" else {"type": "Point", "coordinates": pair}
        return {"at": stored} if chance.random() < 0.8 else {}

    def counted(answer):
        return {"n": answer["n"], "codes": [error["code"] for error in answer.get("writeErrors", [])]}

    batches = [[{"_id": 3 * n + at, "k": chance.randint(0, 1), **place()} for at in range(3)] for n in range(12)]
    cases = [Case("locations", {"insert": "c", "documents": batch}, view=counted) for batch in batches]
    spec = {"key": {"at": kind} | chance.choice([{}, {"k": 1}]), "unique": True}
    return Scenario([{"_id": -1, "k": 0, **place()}], cases, indexes=[spec], shard_key=None)


def definition(chance):
    spec = {
        "key": chance.choice([{"a": 1}, {"a": 1}, {"a": -1}, {"a": 1, "b": 1}, {"b": "hashed"}]),
        "name": chance.choice("xyz"),
    }
    extras = [{}, {}, {"unique": True}, {"sparse": True}, {"hidden": True}, {"expireAfterSeconds": CENTURY_SECONDS}]
    extras += [{"background": True}, {"partialFilterExpression": chance.choice(FILTERS[:2])}]
    faults = [
        {chance.choice(OPTIONS): chance.choice(ODD)},
        {"key": chance.choice(KEYS)},
        {"key": {"a": chance.choice(ODD)}},
    ]
    faults += [{"partialFilterExpression": chance.choice(BAD_FILTERS)}]
    if chance.random() < 0.3:
        # Which of two faults is reported is left open, so the name is free.
        return spec | {"name": f"free{chance.randrange(10**6)}"} | chance.choice(faults)
    spec |= chance.choice(extras)
    if "expireAfterSeconds" in spec and len(spec["key"]) > 1:
        spec["name"], spec["key"] = "compound", {"b": 1, "c": 1}
    return without_hashes(spec) if "unique" in spec else spec


def definitions(chance):
    cases = []
    for _ in range(15):
        named = chance.choice([*"xyz", "_id_", {"a": 1}, {"a": 1, "b": 1}])
        option = chance.choice(["hidden", "hidden", "expireAfterSeconds", "prepareUnique", "unique", "forceNonUnique"])
        value = chance.choice([True, True, False] if option != "expireAfterSeconds" else [5, 7.5, -1, "x"])
        change = {"name" if isinstance(named, str) else "keyPattern": named, option: value}
        commands = [{"createIndexes": "c", "indexes": [definition(chance)]} for _ in range(4)]
        commands += [{"collMod": "c", "index": change}] * 3
        commands += [{"dropIndexes": "c", "index": chance.choice([named, named, "*", ["x", "y"], 5, [5]])}]
        command = chance.choice(commands)
        cases += [Case(next(iter(command)), command), Case("listIndexes", {"listIndexes": "c"})]
    return Scenario([{"_id": 1, "a": 1}], cases, shard_key=None)


def scenario(chance):
    return chance.choice([reads, reads, orders, writes, writes, builds, locations, definitions, definitions])(chance)


def excuse(case, ours, theirs, is_sharded):
    if case.command.get("index") == {"name": "_id_", "forceNonUnique": True} and ours == {}:
        return "`_id` stays unique"
    if (ours.get("error"), theirs.get("error")) == (67, 85) and "expireAfterSeconds" in repr(case.command):
        return "Several faults"
