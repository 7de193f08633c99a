"""`$setWindowFields`, `$fill` and `$densify`, over readings of a few sensors."""

from bson import DatetimeMS, Int64

import values
from areas import _calls
from scenario import Scenario, aggregate

HOUR = 3_600_000
START = 1_706_659_200_000
UNITS = ["millisecond", "minute", "hour", "hour", "day", "week", "month"]
CLOSE = {"tolerance": 1e-9, "margin": 1e-6, "any_number": True}


def reading(chance, position, hour):
    whole = chance.randint(-50, 50)
    optional = {
        "sensor": chance.choice(["a", "a", "b", 3, None]),
        "site": {"name": chance.choice(["x", "y"])},
        "n": chance.choice([whole, whole, Int64(whole), whole / 8, None]),
        "v": values.value(chance, 1),
        "object": values.document(chance, 0),
        "list": [chance.randrange(4) for _ in range(chance.randrange(3))],
        "kind": chance.choice([1, 2, 2.0, 5, None]),
    }
    always = {"_id": position, "t": hour, "at": DatetimeMS(START + hour * HOUR * 7), "x": chance.randrange(1000) / 8}
    return always | {name: value for name, value in optional.items() if chance.random() < 0.85}


def frame(chance, order):
    bounds = sorted(chance.randint(-6, 6) for _ in range(2))
    bounds = [chance.choice([bound] * 3 + ["unbounded", "current"]) for bound in bounds]
    ranged = {"range": bounds, **({"unit": chance.choice(UNITS)} if "at" in order else {})}
    return chance.choice([{"documents": bounds}, ranged if 1 in order.values() or chance.random() < 0.1 else {}])


def function(chance, order):
    """A name, its argument, whether it takes a window, and how to compare the results."""
    number, any_value = chance.choice(["$n", "$x"]), chance.choice(["$n", "$v", "$absent"])
    curve = {"input": "$x", **({"unit": chance.choice(UNITS)} if "at" in order else {})}
    ranked = {"output": any_value, "sortBy": {"x": chance.choice([1, -1]), "_id": 1}}
    framed = [(name, number, CLOSE) for name in ["$sum", "$avg", "$stdDevPop", "$stdDevSamp"]]
    framed += [(name, any_value, {"any_number": True}) for name in ["$min", "$max"]]
    framed += [(name, any_value, {}) for name in ["$first", "$last", "$push"]]
    framed += [
        (name, {"input": "$n", "n": 2}, {"any_number": True}) for name in ["$firstN", "$lastN", "$minN", "$maxN"]
    ]
    framed += [("$top", ranked, {}), ("$bottomN", {**ranked, "n": 2}, {}), ("$count", {}, {})]
    framed += [("$addToSet", "$sensor", {"sets": True}), ("$setUnion", "$list", {"sets": True})]
    framed += [("$concatArrays", "$list", {}), ("$mergeObjects", "$object", {})]
    framed += [("$median", {"input": number, "method": "approximate"}, CLOSE)]
    framed += [("$percentile", {"input": number, "p": [0.1, 0.75], "method": "approximate"}, CLOSE)]
    framed += [(name, ["$x", number], CLOSE) for name in ["$covariancePop", "$covarianceSamp"]]
    framed += [(name, curve, CLOSE) for name in ["$derivative", "$integral"]]
    bare = [(name, {}, {}) for name in ["$rank", "$denseRank", "$documentNumber"]]
    bare += [("$shift", {"output": any_value, "by": chance.randint(-3, 3), "default": "none"}, {})]
    bare += [("$expMovingAvg", {"input": number, **chance.choice([{"N": 3}, {"alpha": 0.3}])}, CLOSE)]
    bare += [("$locf", any_value, {}), ("$linearFill", chance.choice(["$n"] * 9 + ["$v"]), CLOSE)]
    name, argument, comparison = choice = chance.choice(framed + bare)
    return name, argument, name != "$mergeObjects" and (choice in framed) == (chance.random() < 0.95), comparison


def sorted_by(chance):
    return {chance.choice(["t", "at"]): chance.choice([1, 1, -1])}


def partition(chance):
    keys = ["$sensor", "$site.name", {"$mod": ["$t", 3]}, {"s": "$sensor", "n": "$site.name"}]
    return chance.choice([{}, *({"partitionBy": key} for key in keys)])


def windows(chance):
    order = sorted_by(chance)
    name, argument, has_window, comparison = function(chance, order)
    if name in ["$rank", "$denseRank"]:
        order = {"kind": chance.choice([1, -1])}
    call = {name: argument, **({"window": frame(chance, order)} if has_window else {})}
    output = {chance.choice(["r", "r", "n", "site.r", "list.r"]): call, "of": {"$count": {}}}
    return name, {"$setWindowFields": {**partition(chance), "sortBy": order, "output": output}}, comparison


def fill(chance):
    ways = [{"method": "locf"}, {"method": "linear"}, {"value": chance.choice([0, "$x"])}]
    output = {"n": chance.choice(ways), chance.choice(["v", "site.name"]): chance.choice(ways[::2])}
    parts = chance.choice([partition(chance), {"partitionByFields": chance.choice([["sensor"], ["sensor", "kind"]])}])
    return "$fill", {"$fill": {**parts, "sortBy": sorted_by(chance), "output": output}}, CLOSE


def densify(chance):
    field, ends = chance.choice(["t", "at", "n"]), sorted(chance.randint(-10, 70) for _ in range(2))
    spacing = {"step": chance.choice([1, 2, 7, 2.5])}
    if field == "at":
        ends = [DatetimeMS(START + end * HOUR * 35) for end in ends]
        spacing = chance.choice([{"step": 14, "unit": "hour"}, {"step": 1, "unit": chance.choice(UNITS[-3:])}])
    parts = chance.choice([{}, {"partitionByFields": ["sensor"]}, {"partitionByFields": ["kind", "sensor"]}])
    # With partitions, MongoDB's full bounds repeat some steps and miss others.
    spacing["bounds"] = chance.choice(["partition", ends] + ([] if parts else ["full"] * 2))
    return (
        "$densify",
        {"$densify": {"field": field, **parts, "range": spacing}},
        {"any_number": field == "n" or "kind" in str(parts)},
    )


def spoilt(chance, options):
    """The same options with a mistake at some depth."""
    inner = [name for name, value in options.items() if isinstance(value, dict) and value and name != "sortBy"]
    if inner and chance.random() < 0.65:
        name = chance.choice(inner)
        return {**options, name: spoilt(chance, options[name])}
    wrong = _calls.misspelt(chance, options)
    # Without an order, results would be open.
    return {**wrong, "sortBy": options["sortBy"]} if isinstance(wrong, dict) and "sortBy" in options else wrong


def case(chance):
    label, stage, comparison = chance.choice([windows, windows, windows, fill, densify])(chance)
    if chance.random() < 0.1:
        label, stage = f"mistaken {label}", {name: spoilt(chance, options) for name, options in stage.items()}
    return aggregate(label, [stage], **comparison)


def scenario(chance):
    hours = chance.sample(range(60), chance.choice([0, 2, 25, 25, 25]))
    documents = [reading(chance, position, hour) for position, hour in enumerate(hours)]
    return Scenario(documents, [case(chance) for _ in range(40)])


def excuse(case, ours, theirs, is_sharded):
    is_refused = "error" in ours and ("error" in theirs or ours["error"] == 6050203)
    return "Malformed window stages" if case.label.startswith("mistaken") and is_refused else None
