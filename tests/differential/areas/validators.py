"""Validators on every kind of write, with their levels and actions, and the commands that set them."""

import values
from scenario import Case, Scenario

SCHEMA = {"required": ["a"], "properties": {"a": {"bsonType": "number", "minimum": 1}, "b": {"maxItems": 1}}}
VALIDATORS = [{"a": {"$gt": 1}}, {"b": {"$exists": True}, "a": {"$type": "number"}}, {"$jsonSchema": SCHEMA}]
VALIDATORS += [{"$or": [{"a": 1}, {"b": {"$in": [2, 3]}}]}, {"$expr": {"$lt": ["$a", "$b"]}}, {"c": {"$ne": None}}]
BAD_VALIDATORS = [{"$where": "1"}, {"a": {"$no": 1}}, {"$expr": {"$rand": {}}}, {"a": {"$near": [0, 0]}}, 5, []]
LEVELS = ["strict", "moderate", "moderate", "off"]
ACTIONS = ["error", "error", "error", "warn", "errorAndLog"]


def document(chance):
    return {
        name: values.small(chance) if chance.random() < 0.8 else values.value(chance, 1)
        for name in chance.sample("abc", 2)
    }


def options(chance, faults=0.0):
    choices = {"validator": [*VALIDATORS, {}], "validationLevel": LEVELS, "validationAction": ACTIONS}
    given = {name: chance.choice(choices[name]) for name in choices if chance.random() < 0.6}
    if chance.random() < faults:
        name = chance.choice(list(choices))
        given[name] = chance.choice(BAD_VALIDATORS if name == "validator" else ["no", 5])
    return given


def write(chance):
    own, name = {"_id": chance.randint(0, 15)}, chance.choice("abc")
    change = chance.choice([{"$set": {name: values.small(chance)}}, {"$unset": {name: 1}}])
    update, upsert = chance.choice([change, change, document(chance)]), chance.random() < 0.5
    batch = [{"_id": chance.randint(0, 40), **document(chance)} for _ in range(3)]
    command = chance.choice(
        [
            {"insert": "c", "documents": batch, "ordered": chance.random() < 0.5},
            {"update": "c", "updates": [{"q": own, "u": update, "upsert": upsert}]},
            {"update": "c", "updates": [{"q": own, "u": change, "upsert": upsert, "multi": True}]},
            {"findAndModify": "c", "query": own, "update": update, "upsert": upsert, "new": True},
        ]
    )
    bypass = {"bypassDocumentValidation": chance.random() < 0.7} if chance.random() < 0.3 else {}
    return Case(next(iter(command)), command | bypass)


def listed(name):
    command = {"listCollections": 1, "filter": {"name": name}}
    return Case(
        "listCollections", command, view=lambda answer: {"options": [one["options"] for one in answer["documents"]]}
    )


def scenario(chance):
    cases = [Case("collMod", {"collMod": "c", "validator": chance.choice(VALIDATORS)})]
    for _ in range(4):
        cases += [write(chance) for _ in range(8)]
        cases += [Case("collMod", {"collMod": "c", **options(chance, 0.2)}), listed("c")]
    first = options(chance, 0.2)
    cases += [Case("create", {"create": "d", **given}) for given in (first, chance.choice([first, options(chance)]))]
    cases += [
        listed("d"),
        Case("create", {"insert": "d", "documents": [{"_id": 1, **document(chance)}]}, changes=("d",)),
    ]
    return Scenario([{"_id": n, **document(chance)} for n in range(10)], cases)
