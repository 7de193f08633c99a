"""Arithmetic, trigonometry, dates, conversions and accumulators."""

import listings
from scenario import aggregate


def greatest(label, *expressions):
    return aggregate(
        label, [{"$group": {"_id": None, **{f"v{at}": {"$max": it} for at, it in enumerate(expressions)}}}]
    )


def counted(label, key):
    return aggregate(label, [{"$group": {"_id": key, "n": {"$sum": 1}}}, {"$sort": {"n": -1, "_id": 1}}, {"$limit": 5}])


def by_kind(label, tolerance=0.0, **fields):
    return aggregate(label, [{"$group": {"_id": "$kind", **fields}}], tolerance=tolerance)


LATITUDE = {"$degreesToRadians": {"$arrayElemAt": ["$loc.coordinates", 1]}}
IN_PARIS = {"date": "$opened", "timezone": "Europe/Paris"}
BEST = {"output": "$name", "sortBy": {"visits": -1, "_id": 1}, "n": 3}
MIDDLE = {"input": "$rating", "p": [0.5, 0.9], "method": "approximate"}
LINES = [
    greatest("$sin, $pow, $asin", {"$asin": {"$sqrt": {"$pow": [{"$sin": LATITUDE}, 2]}}}),
    greatest("$round, $log, $bitAnd", {"$round": [{"$log": ["$rating", 2]}, 2]}, {"$bitAnd": ["$flags", 255]}),
    greatest("decimal $multiply, $divide", {"$round": [{"$divide": [{"$multiply": ["$price", "$visits"]}, 7]}, 2]}),
    greatest("decimal $ln", {"$ln": "$price"}),
    counted("$hour, $dayOfWeek", [{"$hour": IN_PARIS}, {"$dayOfWeek": "$opened"}]),
    counted("$dateTrunc", {"$dateTrunc": {**IN_PARIS, "unit": "day"}}),
    counted("$dateToString", {"$dateToString": {"date": "$opened", "format": "%Y-%m-%d"}}),
    greatest("$dateDiff", {"$dateDiff": {"startDate": listings.START, "endDate": "$opened", "unit": "week"}}),
    greatest("$toString, $toDate", {"$toDate": {"$toString": "$opened"}}),
    greatest("$toInt, $toString, $type", {"$toInt": "$address.zip"}, {"$toString": "$rating"}, {"$type": "$price"}),
    greatest("$avg, $max of arrays", {"$avg": "$reviews.stars"}, {"$max": "$reviews.by"}),
    by_kind("decimal $sum, $avg", total={"$sum": "$price"}, mean={"$avg": "$price"}),
    by_kind("$topN, $maxN", best={"$topN": BEST}, most={"$maxN": {"input": "$visits", "n": 5}}),
    by_kind("$percentile", tolerance=0.05, middle={"$percentile": MIDDLE}),
]
