"""`$jsonSchema` in filters, and the accounts that validators give of the documents that they refuse."""

import values
from areas import _conditions as conditions
from scenario import Case, Scenario, find

JSON_TYPES = ["object", "array", "number", "boolean", "string", "null"]
FLAWED = ["$ref", "default", "format", "id", "const", "exclusiveMinimum", "exclusiveMaximum"]


def some(chance, choices):
    return chance.sample(choices, chance.randint(1, 2))


def keywords(chance, depth, flaws):
    """For each keyword, a function that makes its value."""

    def inner():
        return schema(chance, depth - 1, flaws)

    def several():
        return [inner() for _ in range(chance.randint(1, 3))]

    def inner_or_boolean():
        return chance.choice([inner(), False, True])

    lengths = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
    flat = {
        "type": lambda: chance.choice([chance.choice(JSON_TYPES), some(chance, JSON_TYPES)]),
        "bsonType": lambda: chance.choice([chance.choice(conditions.TYPE_NAMES), some(chance, conditions.TYPE_NAMES)]),
        "enum": lambda: [conditions.literal(chance) for _ in range(chance.randint(1, 3))],
        **dict.fromkeys(["minimum", "maximum"], lambda: values.number(chance)),
        "multipleOf": lambda: chance.choice([2, 0.5, 0.1, values.number(chance)]),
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


def schema(chance, depth, flaws):
    makers = keywords(chance, depth, flaws)
    made = {name: makers[name]() for name in chance.sample(list(makers), chance.choice([1, 2, 2, 3, 4]))}
    if "type" in made and chance.random() >= flaws:
        made.pop("bsonType", None)
    for bound in ("minimum", "maximum"):
        if bound in made and chance.random() < 0.4:
            made["exclusive" + bound.title()] = chance.random() < 0.7
    if "additionalItems" in made:
        made["items"] = makers["anyOf"]()
    if chance.random() < flaws:
        made[chance.choice([*makers, *FLAWED])] = chance.choice(conditions.ODD)
    return made


def whole(chance, flaws):
    inner = schema(chance, 2, flaws)
    # Some alternatives that are always true or false at the root stop a MongoDB 8.3 server.
    is_root = chance.random() < 0.4 and not any(word in repr(inner) for word in ("anyOf", "oneOf", "allOf", "'not'"))
    return {"$jsonSchema": inner if is_root else {"properties": {chance.choice(values.NAMES): inner}}}


def sound(chance, make):
    """Leaves out what could make the validator itself be refused."""
    made = make()
    text = repr(made)
    is_doubtful = any(word in text for word in ("multipleOf", "'enum'", "$size", "$mod", "$bits", "$options", "Regex"))
    is_doubtful |= any(f"['{name}', '{name}']" in text for name in ("number", "array"))
    return sound(chance, make) if is_doubtful else made


def scenario(chance):
    documents = values.documents(chance, 30)
    if chance.random() < 0.6:
        return Scenario(documents, [find("$jsonSchema", whole(chance, 0.04)) for _ in range(50)])
    label, make = chance.choice([("schema", lambda: whole(chance, 0)), ("query", lambda: conditions.query(chance))])
    cases = [Case(f"errInfo of a {label}", {"insert": "c", "documents": [one]}, changes=()) for one in documents[:15]]
    return Scenario([], cases, options={"validator": sound(chance, make)})
