"""Conditions of filters, mostly well formed. `flaws` is the chance that an operand is of any type."""

from bson import Binary, Regex

import values

COMPARISONS = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]
BITS = ["$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear"]
SOURCES = [
    "",
    "a",
    "^a",
    "^ab",
    "^a.*",
    "^a?",
    "b$",
    "^A",
    "\\Aa",
    "^a b",
    "^.$",
    "a.b",
    "^b",
    "^na",
    "é",
    "^日",
    "\\d",
]
SOURCES += ["^a|b", "^[ab]+$", "\\w\\s\\w", "(?i)^a", "^(a)\\1?", "\\p{Han}", "^-2\\.", "a(?=b)", "^$"]
TYPE_NAMES = "double string object array binData undefined objectId bool date null regex dbPointer javascript".split()
TYPE_NAMES += "symbol javascriptWithScope int timestamp long decimal minKey maxKey number number array".split()
ODD = [*values.TYPES, *values.NUMBERS, values.UNDEFINED, values.symbol("a"), [values.UNDEFINED], [None], [[]], ["a", 1]]
ODD += [{"$gt": 1}, [{"$gt": 1}], {"$ref": "a", "$id": 1}, {"$ref": "a"}, {"$id": 1}, "(", Regex("("), "a\0", [1.5, -1]]


def regex(chance):
    return Regex(chance.choice(SOURCES), chance.choice(["", "", "", "i", "m", "s", "x", "im"]))


def literal(chance):
    return values.value(chance, chance.choice([0, 0, 0, 1]))


def listed(chance):
    return [regex(chance) if chance.random() < 0.1 else literal(chance) for _ in range(chance.randint(0, 4))]


def mask(chance):
    positions = chance.sample([0, 1, 2, 3, 7, 8, 20, 31, 32, 62, 63, 64, 200], chance.randint(0, 3))
    return chance.choice(
        [positions, chance.randint(0, 7), values.number(chance), Binary(chance.randbytes(1)), values.BINARIES[4]]
    )


def type_name(chance):
    return chance.choice(TYPE_NAMES) if chance.random() < 0.7 else chance.choice([-1, 127, 1.0, *range(1, 20)])


def element_conditions(chance, depth, flaws):
    return operators(chance, depth, flaws) if chance.random() < 0.5 else query(chance, depth, flaws)


OPERANDS = {
    **dict.fromkeys(COMPARISONS, literal),
    **dict.fromkeys(BITS, mask),
    "$in": listed,
    "$nin": listed,
    "$all": lambda chance: listed(chance)[:2],
    "$exists": lambda chance: chance.random() < 0.5,
    "$type": lambda chance: chance.choice([type_name(chance), [type_name(chance), type_name(chance)]]),
    "$size": lambda chance: values.small(chance),
    "$mod": lambda chance: [chance.choice([2, 3, values.number(chance)]), chance.choice([0, 1, values.number(chance)])],
    "$regex": lambda chance: chance.choice([regex(chance), chance.choice(SOURCES)]),
}
NAMES = [*OPERANDS, "$regex", "$not", "$not", "$elemMatch", "$elemMatch", "$elemMatch"]


def operator(chance, name, depth=1, flaws=0.0):
    if chance.random() < flaws:
        return {name: chance.choice(ODD)}
    if name == "$not":
        return {name: regex(chance) if chance.random() < 0.2 else operators(chance, depth - 1, flaws)}
    if name == "$elemMatch":
        return {name: element_conditions(chance, depth - 1, flaws)}
    if name == "$all" and depth > 0 and chance.random() < 0.25:
        return {name: [operator(chance, "$elemMatch", depth, flaws) for _ in range(chance.randint(1, 2))]}
    pairs = [(name, OPERANDS[name](chance))]
    if name == "$regex" and chance.random() < 0.3:
        pairs.insert(chance.randint(0, 1), ("$options", chance.choice(["", "i", "i", "ms", "x", "u", "z", 1])))
    return dict(pairs)


def operators(chance, depth=1, flaws=0.0):
    names = chance.sample(NAMES if depth > 0 else list(OPERANDS), chance.choice([1, 1, 1, 2]))
    return {key: value for name in names for key, value in operator(chance, name, depth, flaws).items()}


def query(chance, depth=1, flaws=0.0):
    conditions = {}
    for _ in range(chance.choice([1, 1, 1, 2])):
        roll = chance.random()
        if roll < 0.25 and depth > 0:
            clauses = [query(chance, depth - 1, flaws) for _ in range(chance.randint(1, 3))]
            conditions[chance.choice(["$and", "$or", "$or", "$nor"])] = clauses
        elif roll < 0.5:
            conditions[values.path(chance)] = regex(chance) if chance.random() < 0.2 else literal(chance)
        else:
            conditions[values.path(chance)] = operators(chance, depth, flaws)
    return conditions
