"""Comparison and logic in filters."""

from scenario import aggregate

COUNT = {"$count": "n"}
LINES = [
    aggregate("$gt, $lt", [{"$match": {"rating": {"$gt": 2, "$lt": 3}}}, COUNT]),
    aggregate("$or, $in", [{"$match": {"$or": [{"kind": {"$in": ["bar", "park"]}}, {"visits": 7}]}}, COUNT]),
]
