"""Accumulators, in `$group` and as expressions, and groups by computed keys."""

import sys

from bson import DatetimeMS, Decimal128, Int64

import compare
import values
from areas import _calls, dates, numbers
from areas._calls import Optional, Written, one_of
from scenario import Scenario, aggregate

FIGURES = ["$sum", "$avg", "$stdDevPop", "$stdDevSamp"]
COUNT = one_of(1, 2, 2, 3, 50, Int64(2), 3.0, Decimal128("2"), 2**40, 0, 2.5)
METHOD = Written(one_of(*["approximate"] * 12, "discrete"))
FRACTIONS = Written(one_of([0.5], [0, 1], [0.9, 0.1, 0.25], [Decimal128("0.75"), Int64(1)], [], [1.5], ["a"], "$v"))


def listed(element):
    return lambda chance: [element(chance) for _ in range(chance.randint(0, 5))]


def mostly_number(chance):
    return numbers.number(chance) if chance.random() < 0.85 else values.scalar(chance)


def distinct_elements(chance):
    """Elements that tie under no order, since MongoDB leaves the order of ties open."""
    return [{"a": a, "b": a % 2} for a in chance.sample(range(9), chance.randint(0, 5))]


def summed(builder):
    return builder.chance.choice(
        [[listed(mostly_number)], [mostly_number, Optional(mostly_number), Optional(values.value)]]
    )


END = {"input": distinct_elements, "sortBy": Written(one_of(1, -1, {"a": -1}, {"b": 1, "a": 1}))}
TABLE = {
    **{name: summed for name in [*FIGURES, "$min", "$max"]},
    **{name: {"input": listed(values.value), "n": COUNT} for name in ["$firstN", "$lastN", "$minN", "$maxN"]},
    **{name: END for name in ["$top", "$bottom"]},
    **{name: {**END, "n": COUNT} for name in ["$topN", "$bottomN"]},
    "$median": {"input": listed(mostly_number), "method": METHOD},
    "$percentile": {"input": listed(mostly_number), "p": FRACTIONS, "method": METHOD},
}


def comparison(name):
    """Either of two equal numbers may be chosen, and a decimal's last digit depends on the order of a sum."""
    if name in FIGURES:
        return {"tolerance": 1e-14}
    return {"any_number": name in ["$minN", "$maxN", "$median", "$percentile"]}


def document(chance, position):
    price = Decimal128(f"{chance.randrange(10_000)}E-{chance.randint(0, 3)}")
    whole = chance.randint(-50, 50)
    fields = {
        "k": chance.choice([1, 2, 3, "a", None]),
        "n": chance.choice([whole, whole, Int64(whole << 40), whole / 8, price, price, None, "x"]),
        "x": chance.randrange(1, 1000) / 1000,
        "v": values.value(chance, 1),
        "list": listed(values.scalar)(chance),
        "object": chance.choice([values.document(chance, 1), None]),
        "at": DatetimeMS(dates.moment(chance)),
    }
    return {"_id": position, **{name: value for name, value in fields.items() if chance.random() < 0.9}}


def accumulator(chance):
    """A name, its argument, and how to compare the results."""
    field, count = chance.choice(["$n", "$x", "$v", "$at", "$absent"]), COUNT(chance)
    count = {"$cond": [{"$eq": ["$k", 1]}, 1, 3]} if chance.random() < 0.2 else count
    order = {chance.choice(["n", "x", "v", "at"]): chance.choice([1, -1]), "_id": chance.choice([1, -1])}
    ranked = {"output": chance.choice([field, ["$_id", field]]), "sortBy": order}
    choices = [(name, chance.choice(["$n", "$x", 1]), {"tolerance": 1e-12}) for name in FIGURES]
    choices += [(name, field, {"any_number": True}) for name in ["$min", "$max"]]
    choices += [(name, field, {}) for name in ["$first", "$last", "$push"]]
    choices += [(name, {"input": field, "n": count}, {}) for name in ["$firstN", "$lastN"]]
    choices += [(name, {"input": field, "n": count}, {"any_number": True}) for name in ["$minN", "$maxN"]]
    choices += [(name, ranked, {}) for name in ["$top", "$bottom"]]
    choices += [(name, {**ranked, "n": count}, {}) for name in ["$topN", "$bottomN"]]
    arrays, sets = chance.choice(["$list"] * 5 + ["$v"]), {"sets": True, "any_number": True}
    choices += [("$addToSet", field, sets), ("$setUnion", arrays, sets), ("$concatArrays", arrays, {})]
    choices += [("$mergeObjects", chance.choice(["$object"] * 5 + ["$v"]), {}), ("$count", {}, {})]
    spread = {"input": chance.choice(["$n", "$x"]), "method": METHOD.argument(chance)}
    choices += [("$median", spread, {}), ("$percentile", {**spread, "p": FRACTIONS.argument(chance)}, {})]
    return chance.choice(choices)


def computed_key(chance):
    date = {"date": "$at", "timezone": chance.choice([*dates.NAMED, "UTC", "+05:30"])}
    keys = [{chance.choice(["$hour", "$dayOfWeek", "$month", "$isoWeek", "$isoWeekYear"]): date}]
    keys += [{"$dateTrunc": {**date, "unit": chance.choice(["hour", "day", "week", "month"])}}]
    keys += [{"$dateToString": {**date, "format": chance.choice(["%Y-%m-%d", "%H %z", "%b %H:%M"])}}]
    keys += [{"$round": [{chance.choice(["$sin", "$acos", "$ln"]): "$x"}, 1]}]
    return chance.choice(keys)


def group(chance):
    name, argument, comparison = accumulator(chance)
    if chance.random() < 0.08:
        argument = _calls.misspelt(chance, argument) if isinstance(argument, dict) else [argument]
    key = chance.choice([None, "$k", {"k": "$k"}, {"k": "$k"}, computed_key(chance)])
    if name in [*FIGURES, "$median"] and chance.random() < 0.05:
        key = {"$divide": [1, {"$floor": "$x"}]}
    stages = [{"$sort": {"_id": chance.choice([1, -1])}}, {"$group": {"_id": key, "r": {name: argument}}}]
    is_ordered = name in ["$first", "$last", "$push", "$firstN", "$lastN", "$concatArrays", "$mergeObjects"]
    return aggregate(f"$group {name}", stages if is_ordered else stages[1:], **comparison)


def scenario(chance):
    if chance.random() < 0.4:
        return _calls.scenario(chance, TABLE, comparison)
    documents = [document(chance, position) for position in range(chance.choice([0, 3, 30, 30, 30]))]
    return Scenario(documents, [group(chance) for _ in range(40)])


def excuse(case, ours, theirs, is_sharded):
    if case.label.startswith("$group") and (ours.get("error"), theirs.get("error")) == (4848401, 2):
        return "Codes of errors inside `$group`"
    if case.label == "$group $percentile" and repr(sys.float_info.min) in repr(theirs):
        return "Greatest of negative numbers"
    if case.label in ["$group $firstN", "$group $lastN"] and repr(ours).count("Code(") > repr(theirs).count("Code("):
        return "Code in `$firstN`"
    if (ours.get("error"), theirs.get("error")) == (5787903, 5787908):
        return "Invalid `n`"
    documents = theirs.get("documents", [])
    unsigned = [{**group, "_id": 0.0} if repr(group["_id"]) == "-0.0" else group for group in documents]
    if compare.agree(case, ours, {"documents": unsigned}):
        return "A key of zero"
    return None
