"""Expressions on strings, arrays, sets and documents, comparisons, choices and variables."""

from bson import Regex

import values
from areas import _calls
from areas._calls import Optional, Written, one_of

PATTERNS = ["a", "b+", "a*", "", "^a", "b$", "(a)(x)?", "(?<n>é|b)", "[ab]", ".", "\\w+", "\\s", "\\b", "A", "(", "a\0"]


def text(chance):
    if chance.random() < 0.2:
        return chance.choice(values.STRINGS)
    return "".join(chance.choices("aaabbAB é日😀\n", k=chance.randint(0, 7)))


def piece(chance):
    return chance.choice(["a", "a", "b", "ab", "aa", " ", "é", "日", "", "aé"])


def pattern(chance):
    source = chance.choice(PATTERNS)
    return Regex(source, chance.choice(["", "", "i", "ms"])) if "\0" not in source and chance.random() < 0.4 else source


def separator(chance):
    return piece(chance) if chance.random() < 0.7 else Regex(chance.choice(PATTERNS[:-1]), chance.choice(["", "i"]))


def element(chance):
    return values.small(chance) if chance.random() < 0.6 else values.value(chance, 1)


def array_of(make):
    return lambda chance: [make(chance) for _ in range(chance.choice([0, 1, 2, 3, 3, 5, 12]))]


def index(chance):
    return values.small(chance) if chance.random() < 0.7 else chance.randint(-7, 9)


def pairs(chance):
    def pair(chance):
        name, value = chance.choice([*values.NAMES, "", "$a", "a.b"] * 4 + ["a\0", 1]), element(chance)
        wrong = [[name], [name, 1, 1], {"k": name}, {"k": name, "x": 1}, {"v": 1, "k": name}, [name, 1], None]
        return chance.choice(wrong) if chance.random() < 0.05 else {"k": name, "v": value} if named else [name, value]

    named = chance.random() < 0.5
    return array_of(pair)(chance)


def truth(chance):
    return chance.choice([True, False, 0, 1, None, "", [], -0.0, values.small(chance)])


def body(chance, names, depth=2):
    """An expression over the variables, which may bind others that hide them."""
    if not depth or chance.random() < 0.3:
        name = chance.choice(names)
        return chance.choice([f"$${name}", f"$${name}", f"$${name}", f"$${name}.a", "$_id", "$a", 1, "$$REMOVE"])
    new = chance.choice(["this", "x", "y"])
    left, right, inner = (body(chance, known, depth - 1) for known in (names, names, [*names, new]))
    return chance.choice(
        [
            [left, right],
            {"a": left},
            {"$gt": [left, right]},
            {"$ifNull": [left, right]},
            {"$let": {"vars": {new: left}, "in": inner}},
            {"$map": {"input": [left, right], "as": new, "in": inner}},
            {"$filter": {"input": [left, right], "as": new, "cond": inner}},
        ]
    )


def loop(plain, last, **defaults):
    def arguments(builder):
        chance, choices = builder.chance, ["x", "y", "é1", "this", "CURRENT"] * 3 + ["X", "a.b", ""]
        renamed = {key: chance.choice(choices) for key in defaults if chance.random() < 0.3}
        names = [*{**defaults, **renamed}.values(), "ROOT"]
        written = {key: Written(one_of(name)) for key, name in renamed.items()}
        return {**plain, **written, last: Written(lambda chance: body(chance, names))}

    return arguments


def let(builder):
    names = builder.chance.sample(["x", "y", "CURRENT", "a_1"], builder.chance.randint(0, 2))
    variables = {name: builder.argument(values.value) for name in names}
    return {"vars": Written(one_of(variables)), "in": Written(lambda chance: body(chance, [*names, "ROOT"]))}


def switch(builder):
    def outcome(chance):
        return {"$size": builder.operand(1)} if chance.random() < 0.1 else builder.argument(element)

    def branch(chance):
        given = {"case": builder.argument(truth), "then": outcome(chance)}
        return _calls.misspelt(chance, given) if chance.random() < 0.02 else given

    branches = Written(lambda chance: [branch(chance) for _ in range(chance.choice([0, 1, 1, 2, 2, 3, 3, 15]))])
    return {"branches": branches, "default": Optional(Written(outcome))}


def zipped(builder):
    count = builder.chance.randint(1, 3)

    def listed(argument):
        return Written(lambda chance: [builder.argument(argument) for _ in range(count + (chance.random() < 0.05))])

    flag = Optional(Written(one_of(True, True, True, False)))
    return {"inputs": listed(array), "useLongestLength": flag, "defaults": Optional(listed(element))}


def vectors(builder):
    def vector(chance):
        count = 3 if chance.random() < 0.9 else chance.randint(0, 2)
        return [chance.choice([values.small(chance), chance.uniform(-2, 2)] * 15 + ["a"]) for _ in range(count)]

    both = Written(lambda _: [builder.argument(vector), builder.argument(vector)])
    return builder.chance.choice([[vector, vector], {"vectors": both, "score": Optional(Written(one_of(True, False)))}])


def sort_order(chance):
    fields = {values.path(chance): chance.choice([1, -1, 1.0]) for _ in range(chance.randint(1, 2))}
    return chance.choice([1, -1, fields, fields])


def sortable(chance):
    return array(chance) if chance.random() < 0.4 else array_of(values.document)(chance)


def several(argument, least=0):
    return [argument] * least + [Optional(argument)] * 3


def cond(builder):
    return builder.chance.choice([[truth, element, element], {"if": truth, "then": element, "else": element}])


def get_field(builder):
    return builder.chance.choice([{"field": name, "input": values.document}, [one_of("_id", "f1", "a.b", "$a")]])


array, name = array_of(element), one_of("a", "b", "c", "", "a.b", "$a")
constant_name = Written(one_of("a", "b", "a.b", "", {"$literal": "$a"}, "$a", {"$concat": ["a"]}))
TABLE = {
    **{operator: [element, element] for operator in ["$eq", "$ne", "$lt", "$lte", "$gt", "$gte", "$cmp"]},
    "$and": several(truth),
    "$or": several(truth),
    "$not": [truth],
    "$cond": cond,
    "$ifNull": several(one_of(None, None, 1, "a"), 2),
    "$switch": switch,
    "$let": let,
    "$map": loop({"input": array}, "in", **{"as": "this", "arrayIndexAs": "IDX"}),
    "$filter": loop({"input": array, "limit": Optional(index)}, "cond", **{"as": "this", "arrayIndexAs": "IDX"}),
    "$reduce": loop(
        {"input": lambda chance: array(chance)[:4], "initialValue": element},
        "in",
        **{"as": "this", "valueAs": "value", "arrayIndexAs": "IDX"},
    ),
    "$concat": several(text),
    **{operator: [text] for operator in ["$strLenBytes", "$strLenCP", "$toLower", "$toUpper"]},
    **{operator: [text, index, index] for operator in ["$substr", "$substrBytes", "$substrCP"]},
    **{operator: [text, piece, Optional(index), Optional(index)] for operator in ["$indexOfBytes", "$indexOfCP"]},
    "$strcasecmp": [piece, text],
    **{operator: {"input": text, "chars": Optional(piece)} for operator in ["$trim", "$ltrim", "$rtrim"]},
    "$split": [text, separator],
    **{f"$replace{which}": {"input": text, "find": separator, "replacement": piece} for which in ["One", "All"]},
    **{
        f"$regex{which}": {"input": text, "regex": pattern, "options": Optional(one_of("", "i", "i", "msx", "u", "z"))}
        for which in ["Match", "Find", "FindAll"]
    },
    "$arrayElemAt": [array, index],
    **{operator: [array] for operator in ["$first", "$last", "$size", "$isArray", "$reverseArray"]},
    "$in": [element, array],
    "$indexOfArray": [array, element, Optional(index), Optional(index)],
    "$concatArrays": several(array),
    "$slice": [array, index, Optional(index)],
    "$range": [Written(index), Written(index), Optional(index)],
    "$zip": zipped,
    "$sortArray": {"input": sortable, "sortBy": Written(sort_order)},
    **{f"$similarity{which}": vectors for which in ["Cosine", "DotProduct", "Euclidean"]},
    "$setUnion": several(array),
    "$setIntersection": several(array),
    "$setDifference": [array, array],
    "$setEquals": several(lambda chance: chance.choices([1, 1.0, "a"], k=3), 2),
    "$setIsSubset": [array_of(values.small), array],
    "$allElementsTrue": [array_of(truth)],
    "$anyElementTrue": [array_of(truth)],
    "$mergeObjects": several(values.document),
    "$objectToArray": [values.document],
    "$arrayToObject": [pairs],
    "$getField": get_field,
    "$setField": {"field": constant_name, "input": values.document, "value": element},
    "$unsetField": {"field": constant_name, "input": values.document},
    "$bsonSize": [values.document],
    "$binarySize": [lambda chance: chance.choice([text(chance), *values.BINARIES])],
}


def scenario(chance):
    return _calls.scenario(chance, TABLE, lambda name: {"margin": 1e-12} if name.startswith("$similarity") else {})


def has_missing_default(command):
    given = (command.get("projection") or next(iter(command["pipeline"][1].values())))["v"]["$zip"]
    return any(default in ("$absent", "$$REMOVE") for default in given.get("defaults", []))


def excuse(case, ours, theirs, is_sharded):
    if case.label == "$replaceAll" and "Raw(kind=2," in repr(theirs):
        return "`$replaceAll` of an empty string"
    if case.label == "$replaceAll" and "Regex('\\\\b'" in repr(case.command):
        return "`$replaceAll` of a word's edge"
    if case.label == "$split" and "error" not in ours and theirs.get("error") == 51156:
        return "`$split` at an empty match"
    if ours.get("error") in (40067, 2942501, 34464, 10413204, 10413207) and "error" in theirs:
        return "Several faults"
    if case.label == "$zip" and "error" not in ours and "error" not in theirs and has_missing_default(case.command):
        return "Missing default of `$zip`"
    return None
