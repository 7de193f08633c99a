"""Stages that unwind, join, branch, divide and write."""

from scenario import aggregate

COUNT = {"$count": "n"}
OWNER = {"$lookup": {"from": "owners", "localField": "owner", "foreignField": "_id", "as": "by"}}
BY_KEY = [{"$match": {"$expr": {"$eq": ["$owner", "$$id"]}}}, {"$sort": {"opened": -1}}, {"$limit": 1}]
NEAREST = [{"$geoNear": {"near": "$$here", "distanceField": "metres"}}, {"$limit": 3}, {"$project": {"metres": 1}}]
BOSSES = {"from": "owners", "startWith": "$owner", "connectFromField": "boss", "connectToField": "_id", "as": "chain"}
FIRST = {"$match": {"_id": {"$lt": 2000}}}
PAGE = [{"$sort": {"visits": -1, "_id": 1}}, {"$skip": 20}, {"$limit": 20}]
FACETS = {"page": PAGE, "total": [COUNT], "kinds": [{"$sortByCount": "$kind"}]}
SUMMED = {"$group": {"_id": "$owner", "visits": {"$sum": "$visits"}}}


def total(expression):
    return {"$group": {"_id": None, "total": {"$sum": expression}}}


def joined(variables, pipeline):
    return {"$lookup": {"from": "c", "let": variables, "pipeline": pipeline, "as": "found"}}


LINES = [
    aggregate("$unwind, $group", [{"$unwind": "$reviews"}, {"$sortByCount": "$reviews.stars"}]),
    aggregate("$lookup by fields", [OWNER, {"$unwind": "$by"}, {"$sortByCount": "$by.city"}, COUNT]),
    aggregate("$lookup of a page", [{"$match": {"_id": {"$lt": 20}}}, OWNER]),
    aggregate("$lookup by let", [FIRST, joined({"id": "$owner"}, BY_KEY), total({"$max": "$found.visits"})]),
    aggregate("$lookup of $geoNear", [FIRST, joined({"here": "$loc"}, NEAREST), total({"$size": "$found"})]),
    aggregate("$graphLookup", [FIRST, {"$graphLookup": BOSSES}, total({"$size": "$chain"})]),
    aggregate("$unionWith", [{"$unionWith": "c"}, {"$sortByCount": "$kind"}]),
    aggregate("$facet", [{"$match": {"rating": {"$gt": 2}}}, {"$facet": FACETS}], sets=True),
    aggregate("$bucket", [{"$bucket": {"groupBy": "$rating", "boundaries": [1, 2, 3, 4], "default": "best"}}]),
    aggregate("$bucketAuto", [{"$bucketAuto": {"groupBy": "$visits", "buckets": 10}}]),
    aggregate("$sample", [{"$sample": {"size": 100}}, COUNT]),
    aggregate("$redact", [{"$redact": {"$cond": [{"$eq": ["$stars", 1]}, "$$PRUNE", "$$DESCEND"]}}, COUNT]),
    aggregate("$replaceWith", [{"$replaceWith": "$address"}, {"$sortByCount": "$city"}, COUNT]),
    aggregate("$out", [{"$project": {"name": 1, "rating": 1}}, {"$out": "copied"}]),
    aggregate("$merge", [SUMMED, {"$merge": "merged"}]),
]
