"""Pipelines of the stages that reshape, join, branch and divide, and those stages with wrong options."""

from bson import Decimal128, Int64, MaxKey, MinKey

import values
from compare import agree
from scenario import Case, Scenario, aggregate

BY_ID = {"$sort": {"_id": 1}}
SERIES = "R5 R10 R20 R40 R80 1-2-5 E6 E12 E24 E48 E96 E192 POWERSOF2".split()
WRONG = [*values.TYPES, 0, -1, 2.0, float("nan"), False, "", "$k", "$$k", "$", "a.b", "a..b", "a.", ".a", ["a"], [{}]]
OPTIONS = {
    "$unwind": {"path": "$a", "includeArrayIndex": "i", "preserveNullAndEmptyArrays": True},
    "$replaceRoot": {"newRoot": {"k": "$k"}},
    "$lookup": {"from": "f", "localField": "k", "foreignField": "k", "as": "r", "let": {}, "pipeline": []},
    "$unionWith": {"coll": "f", "pipeline": []},
    "$facet": {"r": [{"$count": "n"}]},
    "$bucket": {"groupBy": "$k", "boundaries": [0, 2], "default": 9, "output": {"n": {"$sum": 1}}},
    "$bucketAuto": {"groupBy": "$k", "buckets": 2, "granularity": "R5", "output": {"n": {"$sum": 1}}},
    "$sample": {"size": 3},
    "$graphLookup": {
        **{"from": "f", "startWith": "$k", "connectFromField": "next", "connectToField": "_id", "as": "r"},
        **{"maxDepth": 1, "depthField": "depth", "restrictSearchWithMatch": {}},
    },
}
OTHERS = "$match $limit $skip $group $sort $project $set $unset $count $replaceWith $sortByCount $redact".split()


def stored(chance, count):
    """Documents of any shape, with some fields that are easy to join and group by."""
    documents = values.documents(chance, count)
    for document in documents:
        document |= {"k": chance.randrange(5), "x": round(chance.expovariate(0.05), 1)}
        document["next"] = chance.choice([chance.randrange(count), chance.sample(range(count), 2), None, []])
        document["list"] = [{"k": chance.randrange(5), "v": [n, 7][: n % 3]} for n in range(chance.randrange(4))]
        document["loc"] = [chance.uniform(-9, 9), chance.uniform(-9, 9)]
    return documents


def condition(chance):
    field = chance.choice(["k", "k", "_id", "i", "list.k", "r.k", "a"])
    return {field: {chance.choice(["$gte", "$lt", "$ne"]): chance.randrange(4)}}


def unwind(chance, path=None):
    options = {"path": "$" + (path or chance.choice([values.path(chance), "list", "list.v", "next"]))}
    if chance.random() < 0.4:
        options["includeArrayIndex"] = chance.choice(["i", "i", "b.i", "k"])
    if chance.random() < 0.5:
        options["preserveNullAndEmptyArrays"] = chance.random() < 0.8
    return {"$unwind": options if len(options) > 1 else options["path"]}


def ending(chance):
    """Stages whose results do not depend on the order of their input."""
    return chance.choice(
        [
            [],
            [],
            [{"$match": condition(chance) | condition(chance)}],
            [{"$match": condition(chance)}, {"$count": "n"}],
            [{"$project": {"r": 1, "k": 1, "list": 1}}],
            [{"$set": {"k": "$_id"}}, {"$match": condition(chance)}, {"$project": {"a": 1, "k": 1}}],
            [{"$group": {"_id": "$_id", "n": {"$sum": 1}, "most": {"$max": "$r._id"}}}],
            [{"$unset": "k"}, {"$replaceWith": {"k": "$k", "x": "$x"}}],
        ]
    )


def window(chance):
    order = {"$sort": {chance.choice(["k", "x"]): chance.choice([1, -1]), "_id": 1}}
    return [order, {"$skip": chance.randrange(3)}, {"$limit": chance.randint(1, 6)}]


def lookup(chance, depth=1):
    options = {"from": chance.choice(["f", "f", "f", "c", "absent"]), "as": chance.choice(["r", "r", "r", "b.r", "k"])}
    form, pipeline = chance.choice(["fields", "fields", "both", "key", "key", "range", "fixed"]), []
    if form in ("fields", "both"):
        paths = ["k", "_id", "next", "list.k", "list.v", values.path(chance), values.path(chance)]
        options |= {"localField": chance.choice(paths), "foreignField": chance.choice(paths)}
        if form == "fields":
            return {"$lookup": options}
    if form != "fixed":
        options["let"] = {"v": "$" + chance.choice(["k", "k", "a", "a.b", "next"]), "all": "$$ROOT"}
    if form == "key":
        field = "$" + chance.choice(["k", "_id", "a", "a.b", "list.k"])
        equal = {"$eq": chance.sample([field, chance.choice(["$$v", "$$all.k"])], 2)}
        test = chance.choice([equal, equal, {"$and": [{"$gt": ["$x", "$$all.x"]}, equal]}, {"$in": [field, "$$l"]}])
        options["let"]["l"] = chance.choice([["$k", 2, 3], ["$a", "$k"]])
        pipeline.append({"$match": {"$expr": test} | chance.choice([{}, condition(chance)])})
    elif form == "range":
        pipeline.append({"$match": {"$expr": {"$lt": ["$k", "$$v"]}}})
    if depth and chance.random() < 0.3:
        pipeline.append(lookup(chance, depth - 1))
    mine = [{"$project": {"k": 1, "v": "$$v"}}] if "let" in options else []
    pipeline += chance.choice([[], mine, window(chance), [unwind(chance, "list")], ending(chance)])
    return {"$lookup": options | {"pipeline": pipeline}}


def joined(chance, stage):
    [options] = stage.values()
    if chance.random() < 0.3:
        return [stage, *window(chance)] if options["as"] != "k" else [stage]
    # The order of what is joined is open, so it may have an index only where it is one or none.
    step = {"$unwind": {"path": "$" + options["as"], "preserveNullAndEmptyArrays": chance.random() < 0.5}}
    return [stage, *chance.choice([[], [step]]), *ending(chance)]


def nearest(chance):
    search = {"$geoNear": {"near": "$$here", "distanceField": "d", "query": condition(chance)}}
    inner = [search, {"$limit": 3}, {"$project": {"d": 1}}]
    stage = {"$lookup": {"from": "c", "let": {"here": "$loc"}, "pipeline": inner, "as": "r"}}
    step = {"$unwind": {"path": "$r", "includeArrayIndex": "i", "preserveNullAndEmptyArrays": True}}
    return [stage, *chance.choice([[], [step]])]


def graph(chance):
    options = {"from": chance.choice(["f", "c", "absent"]), "startWith": chance.choice(["$k", "$next", "$list.k", 0])}
    options |= {"connectFromField": chance.choice(["next", "list.v", "k"]), "as": "r"}
    options["connectToField"] = chance.choice(["_id", "_id", "next", "list.k"])
    extras = {"maxDepth": chance.randrange(3), "depthField": "d.e", "restrictSearchWithMatch": condition(chance)}
    return {"$graphLookup": options | {name: value for name, value in extras.items() if chance.random() < 0.5}}


def union(chance):
    made = {"pipeline": [{"$documents": [{"k": 1}, {"k": 3, "_id": 99}]}]}
    other = {"coll": chance.choice(["f", "c", "absent"]), "pipeline": chance.choice([ending(chance), window(chance)])}
    return {"$unionWith": chance.choice(["f", other, other, made])}


def output(chance):
    choices = {"n": {"$sum": 1}, "ids": {"$push": "$_id"}, "first": {"$first": "$_id"}, "most": {"$max": "$x"}}
    return {"output": dict(chance.sample(sorted(choices.items()), 2))} if chance.random() < 0.6 else {}


def bucket(chance):
    many = [Int64(n) for n in range(0, 80, 2)]
    boundaries = chance.choice([[0, 1, 3], [-1, 2.5, Decimal128("4"), 900], ["", "a", "b"], many, [0.0, 1e9]])
    key = chance.choice(["$k", "$x", "$a", "$a.b", {"$add": ["$k", 1]}])
    default = chance.choice([{}, {"default": "~"}, {"default": None}, {"default": -5}, {"default": boundaries[-1]}])
    return {"$bucket": {"groupBy": key, "boundaries": boundaries, **default, **output(chance)}}


def automatic(chance):
    keys = ["$k", "$x", {"$multiply": ["$x", Decimal128("0.1")]}, {"$multiply": ["$_id", Int64(1000)]}]
    options = {"groupBy": chance.choice(keys), "granularity": chance.choice(SERIES)}
    if chance.random() < 0.5:
        options = {"groupBy": chance.choice([*keys, "$a", "$a.b"])}
    return {"$bucketAuto": {**options, "buckets": chance.choice([1, 2, 3, 7, 50]), **output(chance)}}


def facets(chance):
    def one():
        counted = [{"$sortByCount": "$k"}, BY_ID]
        unwound = [{"$unwind": "$list"}, {"$count": "n"}]
        linked = [lookup(chance), {"$project": {"n": {"$size": {"$ifNull": ["$r", []]}}}}, BY_ID]
        narrowed = [{"$match": condition(chance)}, {"$project": {"x": 1}}, BY_ID]
        divided = [BY_ID, bucket(chance)]
        return chance.choice([window(chance), [{"$count": "n"}], counted, unwound, linked, narrowed, divided])

    start = chance.choice([[], [], [{"$match": condition(chance)}], [{"$set": {"x": "$k"}}], window(chance)])
    end = chance.choice([[], [], [{"$unwind": "$f0"}, {"$replaceWith": "$f0"}]])
    return [*start, {"$facet": {f"f{number}": one() for number in range(chance.randint(1, 3))}}, *end]


def redact(chance):
    test = chance.choice([{"$eq": ["$k", 1]}, {"$lt": ["$k", "$$ROOT.k"]}, "$b", {"$gt": ["$$CURRENT.a", 1]}])
    return {"$redact": {"$cond": [test, *chance.sample(["$$PRUNE", "$$DESCEND", "$$DESCEND", "$$KEEP"], 2)]}}


def mistaken(chance):
    name = chance.choice([*OPTIONS, *OPTIONS, *OTHERS])
    if name in OTHERS or chance.random() < 0.15:
        return aggregate(f"{name} of any type", [{name: chance.choice(WRONG)}, {"$count": "n"}])
    options, option = dict(OPTIONS[name]), chance.choice([*OPTIONS[name], "other"])
    options[option] = chance.choice(WRONG)
    if chance.random() < 0.15:
        del options[option]
    return aggregate(f"{name} option {option}", [{name: options}, {"$count": "n"}])


def misplaced(chance):
    made, facet = {"$documents": [{"k": 1}]}, {"$facet": {"n": []}}
    stage = chance.choice([{"$out": "o"}, {"$merge": "o"}, made, facet, {"$collStats": {}}, {"$limit": 1}])
    pipeline = [*chance.choice([[], [{"$limit": 5}]]), stage, {"$count": "n"}]
    owners = [{"$facet": {"r": pipeline}}, {"$lookup": {"from": "f", "pipeline": pipeline, "as": "r"}}]
    owners += [{"$unionWith": {"coll": "f", "pipeline": pipeline}}, {"$unionWith": {"pipeline": pipeline}}]
    if "$collStats" in stage:
        pipeline = [{"$limit": 1}, stage]
    elif chance.random() < 0.6:
        return aggregate("placing", [chance.choice(owners), {"$count": "n"}])
    return Case("placing", {"aggregate": chance.choice(["c", "c", 1]), "pipeline": pipeline, "cursor": {}})


def made(chance):
    listed = chance.choice(
        [{"$literal": stored(chance, 5)}, "$$given", [{"k": {"$add": [1, 2]}}], chance.choice(WRONG)]
    )
    pipeline = [{"$documents": listed}, *chance.choice([ending(chance), [lookup(chance)], [unwind(chance)]])]
    command = {"aggregate": 1, "pipeline": pipeline, "cursor": {}, "let": {"given": [{"k": 2}, {}]}}
    return Case("$documents", command, sets=True)


def case(chance):
    root = chance.choice(["$a", {"k": "$k"}, {"$ifNull": [{"$arrayElemAt": ["$list", 0]}, {}]}, "$$ROOT"])
    unwinds = [unwind(chance) for _ in range(chance.randint(1, 2))]
    key = chance.choice(["$k", "$list.k", {"$gt": ["$a", 1]}, "$absent"])
    sample = [{"$match": condition(chance)}][: chance.randrange(2)] + [{"$sample": {"size": chance.choice([1, 9, 99])}}]
    batched = {"cursor": {"batchSize": chance.choice([0, 1, 7, 101])}}
    makers = [
        lambda: aggregate("$unwind", unwinds + ending(chance), batched),
        lambda: aggregate("$unwind in order", [BY_ID, *unwinds, {"$skip": 2}, {"$limit": 9}], batched, ordered=True),
        lambda: aggregate(
            "$replaceRoot", [chance.choice([{"$replaceWith": root}, {"$replaceRoot": {"newRoot": root}}])]
        ),
        lambda: aggregate("$lookup", joined(chance, lookup(chance)), batched, sets=True),
        lambda: aggregate("$lookup", joined(chance, lookup(chance)), sets=True),
        lambda: aggregate("$lookup", [*unwinds, lookup(chance), lookup(chance)], sets=True),
        lambda: aggregate("$lookup of $geoNear", nearest(chance), tolerance=1e-12),
        lambda: aggregate("$graphLookup", joined(chance, graph(chance)), sets=True),
        lambda: aggregate("$unionWith", [union(chance) for _ in unwinds] + ending(chance), batched),
        lambda: aggregate("$facet", facets(chance)),
        lambda: aggregate("$bucket", [BY_ID, bucket(chance)], ordered=True),
        lambda: aggregate("$bucketAuto", [BY_ID, automatic(chance)], ordered=True),
        lambda: aggregate("$sortByCount", [{"$sortByCount": key}]),
        lambda: aggregate("$sample", [*sample, {"$group": {"_id": "$_id"}}, {"$count": "n"}]),
        lambda: aggregate("$redact", [redact(chance), *ending(chance)]),
        lambda: made(chance),
        lambda: mistaken(chance),
        lambda: mistaken(chance),
        lambda: misplaced(chance),
    ]
    return chance.choice(makers)()


def view(chance):
    """Makes the view `v` anew, and reads it in every way."""
    stages = chance.choice([[], [unwind(chance, "list")], [{"$set": {"k": "$_id"}}], window(chance), [lookup(chance)]])
    inner = {"create": "u", "viewOn": chance.choice(["c", "c", "absent", "v"]), "pipeline": stages}
    outer = {"create": "v", "viewOn": "u", "pipeline": chance.choice([[], [{"$match": condition(chance)}]])}
    join = {"$lookup": {"from": "v", "localField": "k", "foreignField": "_id", "as": "found"}}
    commands = [
        inner,
        outer,
        {"find": "v", "filter": condition(chance), "projection": {"_id": 1, "x": 1}},
        {"count": "v", "query": condition(chance)},
        {"distinct": "v", "key": "_id"},
        {"aggregate": "v", "pipeline": ending(chance), "cursor": {}},
        {"aggregate": "f", "pipeline": [join, {"$unionWith": "v"}, {"$project": {"found.x": 1}}], "cursor": {}},
        {"listCollections": 1, "filter": {"name": "v"}},
        {"findAndModify": "v", "remove": True},
        {"collMod": "v", "viewOn": chance.choice(["f", "v"]), "pipeline": []},
        {"count": "v"},
        {"drop": "v"},
        {"drop": "u"},
    ]
    return [Case(f"{next(iter(command))} of a view", command, sets=True, changes=()) for command in commands]


def unordered(value):
    if isinstance(value, dict):
        return sorted((name, unordered(inner)) for name, inner in value.items())
    return sorted(repr(unordered(inner)) for inner in value) if isinstance(value, list) else repr(value)


def loosely(answer):
    """The buckets, with bounds that are decimals turned into numbers that Python compares across types."""

    def plain(bound):
        return bound.to_decimal() if isinstance(bound, Decimal128) else bound

    buckets = answer.get("documents", [])
    return [([plain(bound) for bound in bucket["_id"].values()], repr({**bucket, "_id": 0})) for bucket in buckets]


def unwrapped(value):
    if isinstance(value, list):
        return [unwrapped(one) for one in value]
    if not isinstance(value, dict):
        return value
    if list(value) == [""] and isinstance(value[""], MinKey | MaxKey):
        return value[""]
    return {name: unwrapped(one) for name, one in value.items()}


def excuse(case, ours, theirs, is_sharded):
    text = repr(case.command)
    if (ours.get("error"), theirs.get("error")) == (7158303, 40066):
        return "Outside every bucket"
    if case.label == "$bucketAuto" and "documents" in ours and loosely(ours) == loosely(theirs):
        return "Bounds of `$bucketAuto`"
    if ("$lookup" in text or case.label.endswith("of a view")) and agree(case, ours, unwrapped(theirs)):
        return "Extreme keys in a join"
    # A view's own pipeline may set `k`, and `b` may be set after `$unwind` has removed it.
    is_overwritten = case.label.endswith("of a view") or "'as': 'k'" in text or "'includeArrayIndex': 'k'" in text
    is_overwritten |= "'path': '$b'" in text and ("'b.r'" in text or "'b.i'" in text)
    if is_overwritten and "documents" in ours and unordered(ours) == unordered(theirs):
        return "Place of a field that is set again"
    return None


def scenario(chance):
    indexes = [{"key": {"loc": "2d"}}, *chance.choice([[], [{"key": {"k": 1}}]])]
    cases, others = [case(chance) for _ in range(50)] + view(chance), {"f": stored(chance, 20)}
    if chance.random() < 0.05:
        return Scenario([], cases, exists=False, others=others)
    return Scenario(stored(chance, 25), cases, indexes, others=others)
