"""The projections of `find`, and `distinct`."""

from scenario import Case, find


def line(label, projection, **condition):
    return find(label, {"visits": {"$lt": 5000}, **condition}, projection=projection, batchSize=1_000_000)


LINES = [
    line("nested fields", {"name": 1, "address.zip": 1, "reviews.stars": 1}),
    line("computed fields", {"name": 1, "reviews": {"$size": "$reviews"}, "zip": "$address.zip"}),
    line("$slice", {"name": 1, "tags": {"$slice": 2}}),
    line("$elemMatch", {"reviews": {"$elemMatch": {"stars": 5}}}),
    line("positional $", {"reviews.$": 1}, **{"reviews.stars": 5}),
    Case("distinct", {"distinct": "c", "key": "reviews.stars"}),
]
