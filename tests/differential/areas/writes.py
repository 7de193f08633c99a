"""`insert`, `update`, `delete` and `findAndModify`: their options, their replies, and batches that partly fail."""

from bson import Regex, Timestamp

import values
from scenario import Case, Scenario

DOCUMENTS = 12
ODD = [1, 0, 1.5, "a", None, True, [], {}, [1], [{}]]
ODD_IDS = [[1], Regex("a"), values.UNDEFINED, {"$a": 1}, {"$ref": "a", "$id": 1}, {"$id": 1}, None, 1.0, {"a": [1]}]


def new_document(chance):
    fields = [*values.document(chance, 1).items(), ("n", chance.randrange(50))]
    fields += chance.choice([[], [], [], [], [("t", Timestamp(0, 0))], [("$a", 1)], [("a.b", {"$c": 1})]])
    identifier = chance.choice(ODD_IDS) if chance.random() < 0.15 else chance.randrange(60)
    fields.insert(chance.choice([0, 0, len(fields)]), ("_id", identifier))
    return dict(fields)


def one(chance):
    """A filter with at most one match."""
    identifier = chance.randrange(DOCUMENTS + 6)
    choices = [{"_id": identifier}, {"_id": identifier, "k": 1}, {"$expr": {"$eq": ["$_id", "$$v"]}}]
    return {"$bad": 1} if chance.random() < 0.05 else chance.choice([choices[0], *choices])


def many(chance):
    choices = [
        {},
        {"k": chance.randrange(4)},
        {"_id": {"$gt": 8}},
        {"$expr": {"$gt": ["$k", "$$v"]}},
        {"s": Regex("^a")},
    ]
    return chance.choice(choices)


def safe_change(chance):
    """One that no document refuses, since those that were changed before a failure depend on the order."""
    return chance.choice([{"$inc": {"m": 1}}, {"$set": {"k": 1}}, {"$unset": {"s": 1}}, [{"$set": {"w": "$$v"}}]])


def change(chance):
    failing = [{"$inc": {"s": 1}}, {"$set": {"_id": -1}}, {"$bad": {}}, {"$push": {"k": 1}}]
    return chance.choice([safe_change(chance), safe_change(chance), {"k": 2}, chance.choice(failing)])


def update_statement(chance):
    roll = chance.random()
    if roll < 0.25:
        return {"q": many(chance), "u": safe_change(chance), "multi": True}
    if roll < 0.35:
        return {"q": many(chance), "u": change(chance), "sort": {"k": chance.choice([1, -1]), "_id": 1}}
    return {"q": one(chance), "u": change(chance), "upsert": chance.random() < 0.4, "multi": chance.random() < 0.1}


def delete_statement(chance):
    return {"q": one(chance), "limit": 1} if chance.random() < 0.8 else {"q": many(chance), "limit": 0}


def find_and_modify(chance):
    is_many = chance.random() < 0.5
    command = {"query": many(chance), "sort": {"k": -1, "_id": 1}} if is_many else {"query": one(chance)}
    if chance.random() < 0.25:
        command["remove"] = True
    else:
        command |= {
            "update": change(chance),
            "new": chance.random() < 0.5,
            "upsert": not is_many and chance.random() < 0.5,
        }
    if chance.random() < 0.3:
        command["fields"] = chance.choice([{"k": 1}, {"_id": 0}, {"r": {"$slice": 1}}, {"x": "$$v"}])
    elif chance.random() < 0.2 and "$expr" not in command["query"] and not command.get("upsert"):
        command |= {"query": command["query"] | {"r": 2}, "fields": {"r.$": 1}}
    return command


OPTIONS = {
    "insert": ["other"],
    "update": ["u", "upsert", "arrayFilters", "c", "hint", "sort", "other"],
    "delete": ["limit", "hint", "other"],
    "findAndModify": ["update", "remove", "new", "fields", "arrayFilters", "hint", "other"],
}
BATCHES = {
    "insert": ("documents", new_document),
    "update": ("updates", update_statement),
    "delete": ("deletes", delete_statement),
}


def spoil(chance, name, command):
    """Gives the command one fault at most, since which of several is reported is left open."""
    roll, option = chance.random(), chance.choice(OPTIONS[name])
    if roll < 0.4:
        command[chance.choice(["ordered", "bypassDocumentValidation", "let", "other"])] = chance.choice(ODD)
    elif roll < 0.5:
        command["let"] = chance.choice([{"V": 1}, {"v": "$a"}])
    else:
        fields = chance.choice(command[BATCHES[name][0]]) if name in BATCHES else command
        fields[option] = chance.choice([0.0, 2, -1, 0.5] if option == "limit" else ODD)
        if option == "update":
            fields.pop("remove", None)
        if option == "sort":
            fields["q"] = one(chance)


def case(chance):
    name = chance.choice(["insert", "insert", "update", "update", "update", "delete", "findAndModify", "findAndModify"])
    command = {name: "c"} if name == "insert" else {name: "c", "let": {"v": chance.randrange(4)}}
    if name in BATCHES:
        batch, make = BATCHES[name]
        command |= {batch: [make(chance) for _ in range(chance.randint(1, 4))], "ordered": chance.random() < 0.5}
    else:
        command |= find_and_modify(chance)
    if chance.random() < 0.2:
        spoil(chance, name, command)
    return Case(name, command)


def scenario(chance):
    documents = [
        {"_id": at, "k": at % 4, "s": chance.choice(values.STRINGS), "r": [1, at % 3]} for at in range(DOCUMENTS)
    ]
    if chance.random() < 0.1:
        cases = [case(chance) for _ in range(4)]
        return Scenario([], [one for one in cases if "fields" not in one.command], exists=False, shard_key=None)
    return Scenario(documents, [case(chance) for _ in range(12)])


def excuse(case, ours, theirs, is_sharded):
    if ours.get("error") == theirs.get("error") == 40323 and len(case.command.get("updates", [])) > 1:
        return "Malformed stage in a batch"
    is_sorted_multi = any(update.get("multi") and "sort" in update for update in case.command.get("updates", [])[1:])
    if is_sorted_multi and ours.get("error") == 9 and "writeErrors" in theirs:
        return "Several faults"
