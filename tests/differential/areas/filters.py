"""Every operator of filters, on values of all types, along dotted paths and through arrays."""

import values
from areas import _conditions as conditions
from scenario import Scenario, find

PATHLESS = ["$and", "$or", "$nor", "$comment", "$alwaysTrue", "$alwaysFalse", "$not", "$ref", "$id", "$unknown"]
REFERENCE = {"$ref": "a", "$id": 1}


def expression(chance):
    field, constant = "$" + values.path(chance), {"$literal": conditions.literal(chance)}
    sides = chance.choice([[field, constant], [constant, field], [field, "$" + values.path(chance)], [field, "$$v"]])
    comparison = {chance.choice(conditions.COMPARISONS): sides}
    listed = {"$in": [field, {"$literal": conditions.listed(chance)}]}
    joined = {chance.choice(["$and", "$or"]): [comparison, {"$ne": ["$b", values.small(chance)]}]}
    return chance.choice([comparison, comparison, comparison, listed, joined, field, constant])


def case(chance):
    roll = chance.random()
    if roll < 0.65:
        name = chance.choice(conditions.NAMES)
        return find(name, {values.path(chance): conditions.operator(chance, name, flaws=0.12)})
    if roll < 0.83:
        return find("logic", conditions.query(chance, 2, flaws=0.01))
    if roll < 0.93:
        query = {"$expr": expression(chance)}
        return find("$expr", chance.choice([query, query, {"$nor": [query]}]), let={"v": values.small(chance)})
    if roll < 0.95:
        queries = [{"a": REFERENCE}, {"a.$id": 1}, {"a": {"$in": [REFERENCE]}}, {"a": {"$elemMatch": {"$id": 1}}}]
        return find("DBRef", chance.choice(queries))
    if roll < 0.96:
        return find("$sampleRate", {"$sampleRate": chance.choice([0, 1, 1.0, -1, 2, "a", None, float("nan")])})
    name = chance.choice(PATHLESS)
    return find(name, {name: chance.choice([1, 1, [{}], chance.choice(conditions.ODD)])})


def scenario(chance):
    documents = values.documents(chance, 36)
    odd = [REFERENCE, [REFERENCE], values.symbol("ab"), values.UNDEFINED, [values.UNDEFINED], conditions.regex(chance)]
    is_indexed = chance.random() < 0.3
    if not is_indexed:
        documents += [{"_id": 100 + at, "a": value} for at, value in enumerate(odd)]
    indexes = [{"key": {"a": 1}}] if is_indexed else []
    return Scenario(documents, [case(chance) for _ in range(60)], indexes=indexes)
