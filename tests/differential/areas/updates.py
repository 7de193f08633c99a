"""Every update operator, positional paths, array filters, pipelines, replacements and upserts."""

from bson import Timestamp

import values
from areas import _changes as changes
from areas import _conditions as conditions
from notation import show
from scenario import Case, Scenario

DOCUMENTS = 12


def update(label, query, change, **options):
    statement = {"q": query, "u": change, **options}
    return Case(label, {"update": "c", "updates": [statement], "let": {"v": 7}})


def element_operator(chance, at):
    names = (
        ["$push", "$addToSet", "$pop", "$pull", "$set"]
        if at.endswith(".b")
        else ["$set", "$set", "$unset", "$inc", "$max"]
    )
    return changes.operator(chance, chance.choice(names), at=at)


def positional(chance, query):
    test = chance.choice([values.small(chance), {"$gte": values.small(chance)}, conditions.operators(chance)])
    on_values = [{"r": test}, {"r": {"$elemMatch": {"$gt": 0, "$lt": 4}}}, {"r": {"$gt": 0}, "d.r": {"$gte": 0}}]
    on_documents = [{"o.a": test}, {"o.b": test}, {"o": {"$elemMatch": {"a": test}}}]
    choices = [(one, "r.$") for one in on_values] + [(one, f"o.$.{chance.choice('abz')}") for one in on_documents]
    condition, at = chance.choice(choices)
    return update("$", query | condition, element_operator(chance, at))


def filtered(chance, query):
    test = chance.choice([values.small(chance), {"$gte": values.small(chance)}, conditions.operators(chance)])
    plain, either = [{"x": test}], [{"$or": [{"x.a": test}, {"x.b": 1}]}]
    choices = [("r.$[]", []), ("o.$[].a", []), ("o.$[].b", []), ("o.$[].b.$[]", []), ("a.$[]", []), ("r.$[x]", plain)]
    choices += [("o.$[x].b", [{"x.a": test}]), ("o.$[x].z.y", either), ("o.$[].b.$[x]", plain), ("r.$[x].a", either)]
    at, filters = chance.choice(choices)
    change = element_operator(chance, at)
    if chance.random() < 0.25:
        other = chance.choice(["r.$[y]", "o.$[y].a", "o.$[y].c", "o.$[y]", "o.$[y].b.0"])
        change.setdefault("$set", {})[other] = 9
        filters = [*filters, {chance.choice(["y", "y.a"]): {"$lte": values.small(chance)}}]
    if chance.random() < 0.08:
        odd = [{}, {"X": 1}, {"x": 1, "y": 1}, {"x": 1}, {"$expr": 1}, {"z": 1}, {"x": {"$foo": 1}}, 1]
        filters = [*filters, chance.choice(odd)]
    return update("arrayFilters", query, change, arrayFilters=filters)


def replacement(chance):
    odd = [{"_id": chance.choice([1, 1.0, *values.TYPES])}, {"$a": 1}, {"a.b": 1}, {"t": Timestamp(0, 0)}, {"$id": 1}]
    return {"k": 1, **values.document(chance), **(chance.choice(odd) if chance.random() < 0.3 else {})}


def upsert(chance, number):
    """The filter has one equality besides `_id`, because MongoDB puts several in no fixed order."""
    at, value = changes.path(chance), conditions.literal(chance)
    equal = [{at: value}, {at: {"$eq": value}}, {at: {"$in": [value]}}, {"$and": [{at: value}]}, {"$or": [{at: value}]}]
    other = [{}, {at: {"$gt": 1}}, {at: {"$all": [value]}}, {at: {"$all": [1, 2]}}, {"$expr": {"$eq": ["$a", 1]}}]
    query = {"_id": 100 + number, **chance.choice(equal + other)}
    one = changes.operator(chance, chance.choice(list(changes.OPERATORS)), flaws=0.05)
    change = chance.choice([one, one, changes.operators(chance), replacement(chance), changes.pipeline(chance)])
    return update("upsert", query, change, upsert=True)


def case(chance, number):
    query, roll = {"_id": chance.randrange(DOCUMENTS)}, chance.random()
    if roll < 0.5:
        name = chance.choice(list(changes.OPERATORS))
        return update(name, query, changes.operator(chance, name, flaws=0.08))
    if roll < 0.6:
        return update("several operators", query, changes.operators(chance))
    if roll < 0.68:
        return positional(chance, query)
    if roll < 0.79:
        return filtered(chance, query)
    if roll < 0.86:
        constants = {"c": {"v": conditions.literal(chance)}} if chance.random() < 0.3 else {}
        return update("pipeline", query, changes.pipeline(chance), **constants)
    return update("replacement", query, replacement(chance)) if roll < 0.9 else upsert(chance, number)


def scenario(chance):
    documents = [changes.document(chance, number) for number in range(DOCUMENTS)]
    return Scenario(documents, [case(chance, number) for number in range(30)])


def with_sorted_names(value):
    if isinstance(value, dict):
        return {name: with_sorted_names(value[name]) for name in sorted(value)}
    return [with_sorted_names(inner) for inner in value] if isinstance(value, list) else value


def excuse(case, ours, theirs, is_sharded):
    change = case.command["updates"][0]["u"]
    contents = [sorted(map(show, with_sorted_names(answer["collection c"]))) for answer in (ours, theirs)]
    if isinstance(change, list) and len(change) > 1 and contents[0] == contents[1] and ours.keys() == theirs.keys():
        return "Place of a restored field"
