"""The projections of `find`, and `distinct`."""

from scenario import Case, find

SOME = {"visits": {"$lt": 5000}}
LINES = [
    find("nested fields", SOME, projection={"name": 1, "address.zip": 1, "reviews.stars": 1}),
    find("computed fields", SOME, projection={"name": 1, "reviews": {"$size": "$reviews"}, "zip": "$address.zip"}),
    find("$slice", SOME, projection={"name": 1, "tags": {"$slice": 2}}),
    find("$elemMatch", SOME, projection={"reviews": {"$elemMatch": {"stars": 5}}}),
    find("positional $", {**SOME, "reviews.stars": 5}, projection={"reviews.$": 1}),
    Case("distinct", {"distinct": "c", "key": "reviews.stars"}),
]
