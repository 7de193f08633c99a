"""`$jsonSchema` in filters, and the accounts that validators give of the documents that they refuse."""

import values
from areas import _conditions as conditions
from scenario import Case, Scenario, find

JSON_TYPES = ["object", "array", "number", "boolean", "string", "null"]
BSON_TYPES = sorted(set(conditions.TYPE_NAMES))
LISTED = [None, True, 0, 1.0, values.DECIMALS[5], 3, "a", "", [], {}, [1], {"b": 1, "a": 2}, values.DATES[0]]
FLAWED = ["$ref", "default", "format", "id", "const", "exclusiveMinimum", "exclusiveMaximum"]


def some(chance, choices):
    return chance.sample(choices, chance.randint(1, 2))


def keywords(chance, depth, every):
    """For each keyword, a function that makes its value."""

    def inner():
        return schema(chance, depth - 1, every)

    def several():
        return [inner() for _ in range(chance.randint(1, 3))]

    def inner_or_boolean():
        return chance.choice([inner(), False, True])

    lengths = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
    flat = {
        "type": lambda: chance.choice([chance.choice(JSON_TYPES), some(chance, JSON_TYPES)]),
        "bsonType": lambda: chance.choice([chance.choice(conditions.TYPE_NAMES), some(chance, BSON_TYPES)]),
        "enum": lambda: chance.sample(LISTED, chance.randint(1, 5)),
        **dict.fromkeys(["minimum", "maximum"], lambda: values.number(chance)),
        "multipleOf": lambda: chance.choice([2, 0.5, 0.1, 3, 1e10, 5e-324, *values.DECIMALS[6:8]]),
        **dict.fromkeys(lengths, lambda: chance.choice([0, 1, 2, 2.0, 3])),
        "pattern": lambda: chance.choice(conditions.SOURCES),
        "uniqueItems": lambda: chance.random() < 0.8,
        "required": lambda: some(chance, values.NAMES),
        **dict.fromkeys(["title", "description"], lambda: "text"),
    }
    nested = {
        "properties": lambda: {name: inner() for name in some(chance, values.NAMES)},
        "patternProperties": lambda: {source: inner() for source in some(chance, ["^a", "[bc]", "z"])},
        "dependencies": lambda: {chance.choice(values.NAMES): chance.choice([inner(), some(chance, values.NAMES)])},
        "items": lambda: chance.choice([inner, several])(),
        **dict.fromkeys(["additionalItems", "additionalProperties"], inner_or_boolean),
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], several),
        "not": inner,
    }
    return flat | nested if depth > 0 else flat


def schema(chance, depth, every):
    """Adds it, and those inside it, to the list `every`."""
    makers = keywords(chance, depth, every)
    made = {name: makers[name]() for name in chance.sample(list(makers), chance.choice([1, 2, 2, 3, 4]))}
    if "type" in made:
        made.pop("bsonType", None)
    for bound in ("minimum", "maximum"):
        if bound in made and chance.random() < 0.4:
            made["exclusive" + bound.title()] = chance.random() < 0.7
    if "additionalItems" in made:
        made["items"] = makers["anyOf"]()
    every.append(made)
    return made


def whole(chance, flaws):
    every = []
    inner = schema(chance, 2, every)
    if chance.random() < flaws:
        chance.choice(every)[chance.choice([*keywords(chance, 1, []), *FLAWED])] = chance.choice(conditions.ODD)
    # Some alternatives that are always true or false at the root stop a MongoDB 8.3 server.
    is_root = chance.random() < 0.4 and "multipleOf" not in inner
    is_root &= not any(word in repr(inner) for word in ("anyOf", "oneOf", "allOf", "'not'"))
    return {"$jsonSchema": inner if is_root else {"properties": {chance.choice(values.NAMES): inner}}}


def sound(chance, make):
    """Leaves out what could get the validator refused, an `enum` of whole documents, and positions in paths."""
    made = make()
    words = ("$size", "$mod", "$bits", "$options", "Regex", ".0", ".1")
    is_doubtful = (
        any(word in repr(made) for word in words)
        or "properties" not in made.get("$jsonSchema", {})
        and "enum" in repr(made)
    )
    return sound(chance, make) if is_doubtful else made


def scenario(chance):
    documents = values.documents(chance, 30)
    if chance.random() < 0.6:
        return Scenario(documents, [find("$jsonSchema", whole(chance, 0.2)) for _ in range(50)])
    label, make = chance.choice([("schema", lambda: whole(chance, 0)), ("query", lambda: conditions.query(chance))])
    cases = [Case(f"errInfo of a {label}", {"insert": "c", "documents": [one]}, changes=()) for one in documents[:15]]
    return Scenario([], cases, options={"validator": sound(chance, make)})
