"""Updates, mostly well formed. `flaws` is the chance that a path or an operand is odd."""

from bson import Int64

import values
from areas import _conditions as conditions

# One position is never spelt in two ways, since that stops a MongoDB 8.3 server.
ODD_PATHS = ["", "a.", ".a", "_id", "_id.a", "$a", "a.$b", "$", "$[]", "a.$", "a.$[]", "a.$[y]", "a.-1", "a.5", "a.5.b"]


def path(chance):
    return chance.choice(
        ["r", "r", "n", "d", "d.x", "d.r", "z", "z.y", "r.0", "r.4", "o.0.a", values.path(chance), values.path(chance)]
    )


def array_path(chance):
    return chance.choice(["r", "r", "r", "o", "o", "d.r", "z", values.path(chance)])


def number_path(chance):
    return chance.choice(["n", "n", "n", "d.x", "r.1", "z", path(chance)])


def element(chance):
    return chance.choice(
        [values.small(chance), values.small(chance), {"a": values.small(chance)}, values.value(chance, 1)]
    )


def elements(chance):
    return [element(chance) for _ in range(chance.randint(0, 3))]


def document(chance, identifier):
    arrays = {"r": [element(chance) for _ in range(chance.randint(0, 5))]}
    arrays["o"] = [{"a": values.small(chance), "b": elements(chance)} for _ in range(chance.randint(0, 3))]
    others = {"n": values.number(chance), "d": {"x": values.small(chance), "r": elements(chance)}}
    return {"_id": identifier, **values.document(chance), **arrays, **others}


def push(chance):
    if chance.random() < 0.3:
        return element(chance)
    sorts = [1, -1, {"a": 1}, {"a": -1, "b": 1}, {"b.0": 1}]
    modifiers = {"$position": values.small(chance), "$slice": chance.randint(-3, 4), "$sort": chance.choice(sorts)}
    pairs = [("$each", elements(chance)), *chance.sample(list(modifiers.items()), chance.randint(0, 3))]
    if chance.random() < 0.1:
        pairs.append((chance.choice([*modifiers, "$each", "x"]), chance.choice(conditions.ODD)))
    return dict(chance.sample(pairs, len(pairs)))


def pull(chance):
    tests = conditions.operators(chance)
    return chance.choice(
        [element(chance), {"$gte": values.small(chance)}, tests, {"a": tests}, conditions.query(chance)]
    )


def bit(chance):
    masks = [*values.INTS, Int64(6), Int64(-(2**63))]
    return {name: chance.choice(masks) for name in chance.sample(["and", "or", "xor"], chance.choice([1, 1, 2]))}


OPERATORS = {
    **dict.fromkeys(["$set", "$setOnInsert", "$unset", "$min", "$max"], (path, conditions.literal)),
    **dict.fromkeys(["$inc", "$mul"], (number_path, values.number)),
    "$rename": (path, path),
    "$bit": (number_path, bit),
    "$currentDate": (path, lambda chance: chance.choice([True, False, {"$type": "date"}, {"$type": "timestamp"}])),
    "$push": (array_path, push),
    "$addToSet": (array_path, lambda chance: chance.choice([element(chance), {"$each": elements(chance)}])),
    "$pop": (array_path, lambda chance: chance.choice([1, -1, 1.0, Int64(-1)])),
    "$pull": (array_path, pull),
    "$pullAll": (array_path, elements),
}


def operator(chance, name, flaws=0.0, at=None):
    make_path, make_operand = OPERATORS[name]
    at = chance.choice(ODD_PATHS) if chance.random() < flaws else at or make_path(chance)
    if name == "$rename" and at == "_id":
        return {name: {at: "z"}}
    return {name: {at: chance.choice(conditions.ODD) if chance.random() < flaws else make_operand(chance)}}


def operators(chance):
    update = {}
    for name in chance.choices(["$set", "$set", "$unset", *OPERATORS], k=chance.randint(2, 3)):
        update.setdefault(name, {}).update(operator(chance, name)[name])
    return update


def stage(chance):
    field, value = chance.choice(["a", "n", "z", "d.x"]), {"$literal": conditions.literal(chance)}
    expression = chance.choice([value, "$n", "$d", "$z", "$$v", "$$REMOVE", {"$size": "$r"}, {"$add": ["$d.x", 1]}])
    usual = [{"$set": {field: expression}}, {"$addFields": {field: expression}}, {"$unset": field}]
    usual += [{"$project": {field: chance.randint(0, 1)}}, {"$replaceRoot": {"newRoot": "$d"}}]
    usual += [{"$replaceWith": {"$mergeObjects": [{"z": expression}, "$$ROOT"]}}]
    odd = [
        {"$unset": "_id"},
        {"$set": {"_id": value}},
        {"$replaceWith": value},
        {"$match": {}},
        {"$sort": {"a": 1}},
        {},
    ]
    return chance.choice(odd if chance.random() < 0.12 else usual)


def pipeline(chance):
    return [stage(chance) for _ in range(chance.choice([0, 1, 1, 1, 2, 3]))]
