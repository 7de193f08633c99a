"""Updates that change their documents each time, and leave the fields of the other families as they are."""

from scenario import Case

SOME = {"address.city": {"$lt": 4}}


def update(label, query, change, **options):
    return Case(label, {"update": "c", "updates": [{"q": query, "u": change, "multi": True, **options}]})


LINES = [
    update("$inc, $currentDate", SOME, {"$inc": {"edits": 1}, "$currentDate": {"edited": True}}),
    update("$push, $slice", SOME, {"$push": {"recent": {"$each": [1], "$slice": -5}}}),
    update("$, positional", SOME | {"reviews.stars": 5}, {"$inc": {"reviews.$.likes": 1}}),
    update("arrayFilters", SOME, {"$inc": {"reviews.$[good].likes": 1}}, arrayFilters=[{"good.stars": {"$gt": 2}}]),
    update("update by pipeline", SOME, [{"$set": {"edits": {"$add": [{"$ifNull": ["$edits", 0]}, 1]}}}]),
    Case(
        "1,000 updates by _id",
        {"update": "c", "updates": [{"q": {"_id": n * 7}, "u": {"$inc": {"edits": 1}}} for n in range(1000)]},
    ),
]
