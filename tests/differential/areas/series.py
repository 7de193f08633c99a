"""Time-series collections: their options, indexes and readings, and downsampling."""

import datetime

from scenario import Case, Scenario

START = datetime.datetime(2024, 3, 30)
SPAN, ROUNDING = "bucketMaxSpanSeconds", "bucketRoundingSeconds"
BUCKETS = [{}, *({"granularity": name} for name in ("seconds", "minutes", "hours"))]
BUCKETS += [{SPAN: seconds, ROUNDING: seconds} for seconds in (30, 100, 3600, 90_000.5)]
BUCKETS += [{"granularity": "minutes", SPAN: 86_400}]
BAD_BUCKETS = [{"granularity": "days"}, {SPAN: 100}, {SPAN: 100, ROUNDING: 50}, {SPAN: 0, ROUNDING: 0}, {"other": 1}]
BAD_BUCKETS += [{"granularity": "minutes", SPAN: 5}, {SPAN: 31_536_001, ROUNDING: 31_536_001}]
BAD_FIELDS = [{"metaField": name} for name in ("t", "_id", "a.b", "$m", 1)] + [{"timeField": "a.b"}]
# They keep every reading.
LIFETIMES = [10**9, 1.5e9]
OTHERS = [{"expireAfterSeconds": seconds} for seconds in (-1, 10**10, "never", True)] + [{"validator": {"v": 1}}]
INDEXES = [
    {"key": {"v": 1}},
    {"key": {"m.a": 1, "t": -1}},
    {"key": {"m": 1, "t": 1}},
    {"key": {"w": 1}, "unique": True},
]
INDEXES += [
    {"key": key, "expireAfterSeconds": 10**9, "partialFilterExpression": partial}
    for key, partial in [({"t": 1}, {"m.a": 1}), ({"t": -1}, {"v": 1}), ({"w": 1}, {"m.a": 1})]
]


def options(chance, fields, lifetimes):
    given = {"timeseries": fields | chance.choice(BAD_BUCKETS if chance.random() < 0.15 else BUCKETS)}
    if chance.random() < 0.4:
        given |= {"expireAfterSeconds": chance.choice(lifetimes)} if chance.random() < 0.7 else chance.choice(OTHERS)
    return given


def reading(chance, number):
    time = START + datetime.timedelta(seconds=chance.randrange(3 * 86_400))
    return {"_id": number, "t": time, "m": {"a": chance.randrange(3), "b": chance.choice("xy")}, "v": number % 17}


def downsample(chance):
    bins = {"date": "$t", "unit": chance.choice(["minute", "hour", "day", "week"]), "binSize": chance.choice([1, 5])}
    bins["timezone"] = chance.choice(["UTC", "+05:45", "Europe/Paris"])
    since = START + datetime.timedelta(hours=chance.randrange(48))
    match = chance.choice([{}, {"m": {"a": 1, "b": "x"}}, {"m.b": "y", "t": {"$gte": since}}])
    key = {"m": chance.choice(["$m", "$m.b"]), "t": {"$dateTrunc": bins}}
    group = {"_id": key, "mean": {"$avg": "$v"}, "top": {"$max": "$v"}, "count": {"$sum": 1}}
    return Case("downsample", {"aggregate": "s", "pipeline": [{"$match": match}, {"$group": group}], "cursor": {}})


def listed(name):
    def view(answer):
        return {"listed": [[one["type"], one["options"]] for one in answer["documents"]]}

    return Case("listCollections", {"listCollections": 1, "filter": {"name": name}}, view=view)


def scenario(chance):
    fields = {
        "timeField": "t",
        **chance.choice([{}, {"metaField": "m"}, {"metaField": "m"}, chance.choice(BAD_FIELDS)]),
    }
    first = {"timeseries": {"timeField": "t", "metaField": "m", **chance.choice(BUCKETS)}}
    cases = [Case("create", {"create": "d", **options(chance, fields, LIFETIMES)}), listed("d")]
    cases += [Case("create", {"create": name, **first}) for name in "ssc"]
    for _ in range(3):
        changes = options(chance, {}, [10**9, "off"])
        # MongoDB changes the buckets only in a command of their own.
        if len(changes) > 1:
            del changes["timeseries"]
        cases += [Case("collMod", {"collMod": "s", **changes}), listed("s")]
    for number, index in enumerate(chance.sample(INDEXES, 3)):
        cases.append(Case("createIndexes", {"createIndexes": "s", "indexes": [{**index, "name": f"i{number}"}]}))
    cases.append(Case("listIndexes", {"listIndexes": "s"}))
    readings = [reading(chance, number) for number in range(600)] + [{"_id": -1}, {"_id": -2, "t": "2024-03-30"}]
    cases.append(Case("insert", {"insert": "s", "documents": readings, "ordered": False}, changes=()))
    cases += [downsample(chance) for _ in range(6)]
    cases += [Case("drop", {"drop": name}, view=lambda _: {}) for name in "ds"]
    return Scenario([{"_id": 1}], cases)
