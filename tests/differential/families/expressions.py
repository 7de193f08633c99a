"""Expressions on strings, arrays, sets and documents, and choices."""

from scenario import aggregate


def line(label, expression):
    """The greatest value needs all of them, and keeps the reply small."""
    return aggregate(label, [{"$group": {"_id": None, "v": {"$max": expression}}}])


GOOD = {"$filter": {"input": "$reviews", "cond": {"$gte": ["$$this.stars", 4]}}}
GRADES = [{"case": {"$gt": ["$rating", least]}, "then": least} for least in (4, 3, 2)]
LINES = [
    line("$concat, $toUpper, $substrCP", {"$concat": [{"$toUpper": "$kind"}, {"$substrCP": ["$name", 0, 5]}]}),
    line(
        "$split, $replaceAll", {"$split": [{"$replaceAll": {"input": "$name", "find": "a", "replacement": "o"}}, " "]}
    ),
    line("$regexFind", {"$regexFind": {"input": "$name", "regex": "(\\w+) (\\d+)"}}),
    line("$filter, $map", {"$map": {"input": GOOD, "in": "$$this.by"}}),
    line("$reduce", {"$reduce": {"input": "$reviews", "initialValue": 0, "in": {"$add": ["$$value", "$$this.by"]}}}),
    line("$sortArray, $slice", {"$slice": [{"$sortArray": {"input": "$reviews", "sortBy": {"by": -1}}}, 2]}),
    line("$setUnion, $in", {"$in": ["tag7", {"$setUnion": ["$tags", ["tag1", "tag2"]]}]}),
    line("$mergeObjects, $objectToArray", {"$objectToArray": {"$mergeObjects": ["$address", {"kind": "$kind"}]}}),
    line("$switch", {"$switch": {"branches": GRADES, "default": 0}}),
]
