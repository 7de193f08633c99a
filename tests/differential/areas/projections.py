"""Every form of projection, in `find`, `findAndModify` and the stages that reshape documents."""

import values
from scenario import Case, Scenario, aggregate, find

BAD_PATHS = ["", "a.", ".a", "a..b", "$a", "a.$b", "a.$.b", "$", ".$"]


def nest(chance, depth=3):
    """Mostly documents and arrays, so that long paths reach something."""
    roll = chance.random()
    if not depth or roll < 0.25:
        return chance.choice([chance.randint(0, 3), chance.randint(0, 3), values.scalar(chance)])
    if roll < 0.6:
        return [nest(chance, depth - 1) for _ in range(chance.randint(0, 4))]
    return {name: nest(chance, depth - 1) for name in chance.sample(values.NAMES, chance.randint(0, 3))}


def path(chance):
    roll = chance.random()
    if roll < 0.015:
        return chance.choice(BAD_PATHS)
    return chance.choice(["_id", "_id", "_id", "_id.a", "z", "z.a"]) if roll < 0.2 else values.path(chance)


def flag(chance, keeps):
    keeps = keeps if chance.random() < 0.95 else not keeps
    return chance.choice([1, 1, True, -2.5, values.DECIMALS[2]] if keeps else [0, 0, False, -0.0, values.DECIMALS[1]])


def computed(chance):
    field = "$" + values.path(chance)
    usual = [field, field, "$$REMOVE", "$$ROOT", "$$CURRENT.a", "text", None, [field, 1], {"$literal": {"a": 0}}]
    rare = [{}, {"$nothing": 1}, {"$isArray": field, "a": 1}, {"$meta": "randVal"}, {"$meta": "textScore"}]
    return chance.choice(rare if chance.random() < 0.08 else [*usual, {"$isArray": field}])


def window(chance):
    number = lambda: values.number(chance) if chance.random() < 0.3 else chance.randint(-3, 4)  # noqa: E731
    return chance.choice([number(), number(), [number(), number()], ["$a", 1], chance.choice(values.TYPES)])


def condition(chance):
    number, name = chance.randint(0, 3), chance.choice(values.NAMES)
    return chance.choice([{"$gte": number}, {"$eq": number}, {name: number}, {name: {"$exists": True}}, {}])


def fields(chance, value):
    """Some dotted paths are written as nested documents."""
    projection = {}
    for _ in range(chance.choice([1, 1, 2, 2, 3])):
        name = path(chance)
        given = value(name)
        if "." in name and chance.random() < 0.3:
            name, rest = name.split(".", 1)
            given = {rest: given}
        projection[name] = given
    return projection


def projection(chance, special=None):
    keeps = chance.random() < 0.65

    def value(name):
        if special and chance.random() < 0.6:
            return special()
        if name == "_id" and chance.random() < 0.8:
            return chance.choice([0, 1])
        return computed(chance) if chance.random() < (0.4 if keeps else 0.03) else flag(chance, keeps)

    return fields(chance, value)


def positional(chance, count):
    at, number = values.path(chance), chance.randint(0, 3)
    query = {"_id": {"$lt": chance.choice([4, count])}, at: chance.choice([number, {"$elemMatch": condition(chance)}])}
    others = projection(chance) if chance.random() < 0.2 else {}
    given = {chance.choice([at, at.split(".")[0]]) + ".$": flag(chance, True), **others}
    return find("positional", query, projection=given, sort={"_id": 1})


def case(chance, count):
    match chance.choice(["find", "$slice", "$elemMatch", "positional", "$project", "$addFields", "$unset", "modify"]):
        case "find":
            return find("find", projection=projection(chance))
        case "$slice":
            given = projection(chance, lambda: {"$slice": window(chance)})
            return find("$slice", projection=given, sort={"_id": 1})
        case "$elemMatch":
            given = projection(chance, lambda: {"$slice": 1}) if chance.random() < 0.5 else {}
            given[chance.choice([*values.NAMES * 5, "a.b"])] = {"$elemMatch": condition(chance)}
            return find("$elemMatch", projection=dict(chance.sample(list(given.items()), len(given))))
        case "positional":
            return positional(chance, count)
        case "$project":
            return aggregate("$project", [{"$project": projection(chance)}])
        case "$addFields":
            stage = chance.choice(["$addFields", "$set"])
            return aggregate("$addFields", [{stage: fields(chance, lambda _: computed(chance))}])
        case "$unset":
            return aggregate("$unset", [{"$unset": [path(chance) for _ in range(chance.randint(1, 3))]}])
        case _:
            given = projection(chance, chance.choice([None, lambda: {"$slice": 1}]))
            command = {"findAndModify": "c", "query": {"_id": chance.randrange(count)}, "fields": given}
            return Case("findAndModify", {**command, "update": {"$set": {"n": 1}}, "new": chance.random() < 0.5})


def scenario(chance):
    names = lambda: chance.sample(values.NAMES, chance.randint(1, 3))  # noqa: E731
    documents = [{"_id": number, **{name: nest(chance) for name in names()}} for number in range(12)]
    return Scenario(documents, [case(chance, len(documents)) for _ in range(40)])


def excuse(case, ours, theirs, is_sharded):
    if case.label == "findAndModify" and ours.get("error") == 40218:
        return "Scores in `findAndModify`"
    if case.label == "$addFields" and ours.get("error") == 40176 and ": {}" in repr(case.command["pipeline"]):
        return "Conflicting empty document"
    has_position = any(part.isdigit() for name in case.command.get("filter", {}) for part in name.split("."))
    if case.label == "positional" and has_position:
        return "Positional `$` after a position"
    return None
