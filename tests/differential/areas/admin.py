"""Commands about collections and the server, and the options that every command takes.

Sizes on disk, times and addresses belong to each server, so a case compares only what both must agree on.
"""

import math

from bson import Decimal128, Int64

import values
from scenario import Case, Scenario, aggregate

ODD = [*values.TYPES, False, 0, -1, 0.5, 1.5, 1024, Int64(2**40), math.nan, Decimal128("1"), "", {}, {"a": 1}, []]
NAMES = ["c", "c", "c", "d", "missing", "a.b", "", ".a", "a\0b"]
DELETE = {"delete": "c", "deletes": [{"q": {"_id": "none"}, "limit": 1}]}
COMMANDS = [DELETE, {"find": "c"}, {"count": "c"}, {"distinct": "c", "key": "z"}, {"listIndexes": "c"}, {"ping": 1}]
COMMANDS += [{"drop": "missing"}, {"dbStats": 1}, {"collStats": "c"}, {"buildInfo": 1}, {"listCollections": 1}]
INDEXES = [{"key": {"a": 1}}, {"key": {"a.b": 1}, "sparse": True}]
INDEXES += [{"key": {"b": 1}, "partialFilterExpression": {"_id": {"$gt": 3}}}]
SIZES = ["size", "count", "avgObjSize", "numOrphanDocs", "capped", "scaleFactor", "nindexes"]


def fields(*names):
    return lambda answer: {name: answer[name] for name in names if name in answer}


def each(view):
    return lambda answer: {"documents": list(map(view, answer["documents"]))}


def options(chance, **usual):
    """Some of the options, mostly with one of their usual values."""
    chosen = [name for name in usual if chance.random() < 0.4]
    return {name: chance.choice(usual[name] if chance.random() < 0.6 else ODD) for name in chosen}


def one_option(chance, **usual):
    """With two faults in a command, which one is reported is left open."""
    return dict(list(options(chance, **usual).items())[:1])


def database_stats(chance):
    command = {"dbStats": 1, **one_option(chance, scale=[1, 4, 1024], freeStorage=[0, 1], unknown=[1])}
    shared = fields("db", "collections", "views", "objects", "avgObjSize", "dataSize", "indexes", "scaleFactor")
    return Case("dbStats", command, view=lambda answer: {**shared(answer), "names": list(answer)})


def collection_stats(chance):
    given = one_option(chance, scale=[1, 4, 1024], verbose=[True, False])
    return Case(
        "collStats", {"collStats": "c" if given else chance.choice(NAMES + ODD), **given}, view=fields("ns", *SIZES)
    )


def statistics_stage(chance):
    def total(answer):
        shards = answer["documents"]
        sizes = [shard.get("storageStats", {}).get("count", 0) for shard in shards]
        return {"ns": shards[0]["ns"], "counts": [sum(sizes), sum(shard.get("count", 0) for shard in shards)]}

    if chance.random() < 0.3:
        pipeline = [{"$indexStats": chance.choice([{}] * 20 + ODD)}, {"$group": {"_id": "$spec"}}]
        return aggregate("$indexStats", pipeline)
    given = one_option(chance, count=[{}], storageStats=[{}, {"scale": 2}, {"scale": 0}], unknown=[{}])
    case = aggregate("$collStats", [{"$collStats": given}], view=total)
    case.command["aggregate"] = chance.choice(["c", "c", "missing"])
    return case


def data_size(chance):
    low = chance.randrange(12)
    bounds = {"keyPattern": {"_id": 1}, "min": {"_id": low}, "max": {"_id": low + chance.randrange(1, 9)}}
    given = chance.choice([bounds, {"min": {"_id": 1}}, one_option(chance, estimate=[False], keyPattern=[{}])])
    name = "$db.c" if given else chance.choice(["$db.c", "$db.missing", *ODD])
    view = fields("size", "numObjects", "estimate")
    return Case("dataSize", {"dataSize": name, **given}, view=view, names_database=True)


def validate(chance):
    command = {"validate": chance.choice(NAMES), **options(chance, full=[True])}
    view = fields("valid", "ns", "errors", "nrecords", "nIndexes", "keysPerIndex", "nNonCompliantDocuments")
    return Case("validate", command, view=view)


def rename(chance):
    names = ["$db.c", "$db.d", "$db.e"] * 8 + ["$db.", "$db.a$b", "$db.system.x", "$db..a", "plain", 1, None]
    command = {"renameCollection": chance.choice(names[:3]), "to": chance.choice(names)}
    if command["to"] in names[:3]:
        command |= {"dropTarget": chance.choice([True, True, True, False, 1, None])} if chance.random() < 0.7 else {}
    return Case("renameCollection", command, changes=("c", "d", "e"), admin=True, names_database=True)


def bulk_write(chance):
    def write():
        where, key = chance.randrange(2), {"_id": chance.randrange(16)}
        update = chance.choice([{"$inc": {"n": 1}}, {"$set": {"n": "text"}}, {"$set": {"_id": -1}}])
        return chance.choice(
            [
                {"insert": where, "document": key},
                {"update": where, "filter": key, "updateMods": update, "upsert": chance.random() < 0.5},
                {"update": where, "filter": {}, "updateMods": {"$set": {"m": key["_id"]}}, "multi": True},
                {"delete": where, "filter": chance.choice([key, key, {"$unknown": 1}]), "multi": chance.random() < 0.5},
            ]
        )

    def without_messages(answer):
        shown = each(lambda result: {name: value for name, value in result.items() if name != "errmsg"})
        return shown(answer)

    command = {"bulkWrite": 1, "ops": [write() for _ in range(chance.randrange(7))]}
    command |= {"nsInfo": [{"ns": "$db.c"}, {"ns": "$db.d"}][: chance.choice([2] * 9 + [1])]}
    command |= {"ordered": chance.random() < 0.5, "errorsOnly": chance.random() < 0.5}
    return Case("bulkWrite", command, True, view=without_messages, changes=("c", "d"), admin=True, names_database=True)


def listing(chance):
    filters = [{"name": "c"}, {"name": {"$in": ["d", "e"]}}, {"type": "view"}, {"$unknown": 1}]
    given = one_option(chance, filter=filters, nameOnly=[True], authorizedCollections=[True], cursor=[{"batchSize": 1}])
    view = each(lambda entry: {**entry, "info": list(entry.get("info", []))})
    return Case("listCollections", {"listCollections": 1, **given}, view=view)


def drop(chance):
    if chance.random() < 0.3:
        return Case("dropDatabase", {"dropDatabase": chance.choice([0, -1, 0.5, None, "a", True, {}])})
    return Case("drop", {"drop": chance.choice(NAMES[3:] + ODD)})


def server(chance):
    parameter = chance.choice(["notablescan", "maxBSONDepth", "cursorTimeoutMillis", "unknown"])
    command, view = chance.choice(
        [
            ({"getParameter": chance.choice(ODD), parameter: chance.choice(ODD)}, None),
            ({"getLog": chance.choice(["*", "*", *ODD])}, None),
            ({"connectionStatus": 1, **options(chance, showPrivileges=[True])}, fields("authInfo")),
            ({"listDatabases": 1, **one_option(chance, nameOnly=[True], authorizedDatabases=[True])}, sorted),
            ({"killOp": 1, "op": chance.choice([2**31 - 1, 1.5, Int64(2**40), "a", None])}, None),
            ({chance.choice(["usersInfo", "rolesInfo", "dropAllUsersFromDatabase", "logout"]): 1}, None),
            ({"currentOp": 1, "ns": "no.such"}, None),
            ({chance.choice(["whatsmyuri", "hostInfo", "getCmdLineOpts", "listCommands"]): chance.choice(ODD)}, sorted),
        ]
    )
    view = (lambda answer: {"names": sorted(answer)}) if view is sorted else view
    return Case(next(iter(command)), command, view=view, admin=len(command) > 1 or chance.random() < 0.9)


def generic_option(chance):
    levels = [{"level": level} for level in ["local", "available", "majority", "unknown", 1]]
    concerns = [{"w": 1}, {"w": "majority", "wtimeout": 1000}, {"w": 51}, {"w": True}, {"j": True, "fsync": True}]
    name, usual = chance.choice(
        [("maxTimeMS", [60_000]), ("comment", ["text"]), ("apiVersion", ["1"]), ("apiStrict", [True, False])]
        + [("readConcern", levels), ("writeConcern", concerns)]
    )
    # A limit of a few milliseconds might or might not be met.
    odd = [value for value in ODD if name != "maxTimeMS" or str(value) not in ("1", "2", "3", "1024")]
    given = {name: chance.choice(usual if chance.random() < 0.5 else odd)}
    given |= {"apiVersion": "1"} if name == "apiStrict" and chance.random() < 0.8 else {}
    return Case(name, chance.choice(COMMANDS) | given, view=fields())


KINDS = [database_stats, collection_stats, statistics_stage, data_size, validate, rename, bulk_write, listing, drop]
KINDS += [server, server, generic_option, generic_option]


def scenario(chance):
    documents = [{"_id": number, "a": values.value(chance)} for number in range(chance.randrange(1, 14))]
    cases = [kind(chance) for kind in chance.choices(KINDS, k=40)]
    # Renames come last, so that most cases find the collections.
    cases.sort(key=lambda case: case.label == "renameCollection")
    return Scenario(documents, cases, indexes=INDEXES, others={"d": documents[:3]})
