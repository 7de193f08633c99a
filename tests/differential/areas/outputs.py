"""`$out` and `$merge`, from documents of the command's own or of another collection, into `c`."""

import values
from scenario import Case, Scenario

MATCHED = ["replace", "keepExisting", "merge", "fail"]
PIPELINES = [[{"$set": {"b": "$$new.b"}}], [{"$replaceWith": {"old": "$a", "new": "$$new.a"}}], [{"$unset": "a"}], []]
WRONG = [*values.TYPES, "", "$a", "a..b", ["u", "u"], ["_id"], [{}], {"coll": "c"}, "system.a"]


def results(chance, on):
    """Their keys differ, so that the order in which they are written makes no difference."""
    made = []
    for key in chance.sample(range(14), chance.randrange(6)):
        keys = {"_id": key, "u": key} if on == "_id" or chance.random() < 0.5 else {"u": key}
        made.append(dict(chance.sample([*keys.items(), ("b", key)], len(keys) + 1)) | values.document(chance))
    return made


def merge(chance, on):
    options = {"into": chance.choice(["c", {"coll": "c"}]), "on": chance.choice([on, [on]])}
    options["whenMatched"] = chance.choice([*MATCHED, chance.choice(PIPELINES)])
    options["whenNotMatched"] = chance.choice(["insert", "insert", "insert", "discard", "fail"])
    if chance.random() < 0.15:
        options |= {"let": {"v": "$b"}, "whenMatched": [{"$set": {"sum": ["$$v", "$u", "$$given"]}}]}
        options["whenMatched"] += chance.choice([[], [], PIPELINES[0]])
    if chance.random() < 0.15:
        options[chance.choice([*options, "let", "other"])] = chance.choice(WRONG)
        # A name that happens to be valid would make another collection.
        options["into"] = "c" if options["into"] == "a" else options["into"]
    return {"$merge": options}


def case(chance, is_whole):
    on = chance.choice(["_id", "u"]) if is_whole else "_id"
    last = {"$out": "c"} if is_whole and chance.random() < 0.3 else merge(chance, on)
    command = {"aggregate": 1, "pipeline": [{"$documents": {"$literal": results(chance, on)}}, last]}
    if chance.random() < 0.3:
        change = {"$set": {"b": chance.choice([1, "$_id"])}}
        command = {"aggregate": chance.choice(["c", "f", "absent"]), "pipeline": [change, last]}
    options = {"cursor": {}, "let": {"given": 5}, "bypassDocumentValidation": chance.random() < 0.2}
    return Case(next(iter(last)), command | options, changes=("c",))


def excuse(case, ours, theirs, is_sharded):
    if ours.get("error") == 73 and "'into': '$a'" in repr(case.command):
        return "Names that cannot exist"
    if (ours.get("error"), theirs.get("error")) in [(31319, 51183), (11000, 121)]:
        return "Several faults"
    if theirs.get("error") == 17276 != ours.get("error") and "$$new" in repr(case.command):
        return "`$$new` beside `let`"
    is_same_failure = "error" in ours and ours["error"] == theirs.get("error")
    return "After a failed `$merge`" if case.label == "$merge" and is_same_failure else None


def scenario(chance):
    def stored(keys):
        return [{"_id": key, "u": key, **values.document(chance)} for key in keys]

    is_whole = chance.random() < 0.7
    made = Scenario(stored(range(8)), [case(chance, is_whole) for _ in range(20)], resets=True)
    made.others = {"f": stored(range(5, 12))}
    if is_whole:
        made.indexes, made.shard_key = [{"key": {"u": 1}, "unique": True}], None
        made.options = chance.choice([{}, {}, {"validator": {"b": {"$ne": 9}}}])
    return made
