"""The operators of filters."""

from bson import Decimal128, Regex

from scenario import aggregate

SCHEMA = {"required": ["name", "rating"], "properties": {"rating": {"minimum": 3}, "name": {"maxLength": 15}}}
FILTERS = {
    "$gt, $lt": {"rating": {"$gt": 2, "$lt": 3}},
    "$gt on decimals": {"price": {"$gt": Decimal128("49.99")}},
    "$or, $in": {"$or": [{"kind": {"$in": ["bar", "park"]}}, {"visits": 7}]},
    "$exists, $type, $size": {"loc": {"$exists": True}, "rating": {"$type": "double"}, "reviews": {"$size": 2}},
    "$all": {"tags": {"$all": ["tag7"]}, "kind": {"$ne": "bar"}},
    "$elemMatch": {"reviews": {"$elemMatch": {"stars": 5, "by": {"$lt": 500}}}},
    "$mod, $bitsAllSet": {"visits": {"$mod": [3, 1]}, "flags": {"$bitsAllSet": [1, 5]}},
    "$regex, prefix": {"name": Regex("^Royal G")},
    "$regex, any case": {"name": Regex("garden \\d+7$", "i")},
    "$regex, indexed array": {"tags": Regex("^tag49")},
    "$expr": {"$expr": {"$gt": ["$visits", {"$multiply": ["$flags", 10]}]}},
    "$jsonSchema": {"$jsonSchema": SCHEMA},
}
LINES = [aggregate(label, [{"$match": query}, {"$count": "n"}]) for label, query in FILTERS.items()]
