"""A time series as a dashboard uses it, through pymongo."""

from collections.abc import Iterator

from servers import Document

from . import data
from .line import Line, pipeline

SOME = {"$match": {"sensor": {"$in": ["s1", "s2", "s3", "s4", "s5"]}}}
SUMMARY = {"$group": {"_id": "$sensor", "n": {"$sum": 1}, "mean": {"$avg": "$value"}}}
BY_SENSOR = {"partitionBy": "$sensor", "sortBy": {"time": 1}}
LAST_HOUR = {"$avg": "$value", "window": {"range": [-1, 0], "unit": "hour"}}
EACH_MINUTE = {"step": 1, "unit": "minute", "bounds": "partition"}
PIPELINES: dict[str, list[Document]] = {
    "last of each sensor by $first": [
        {"$sort": {"sensor": 1, "time": -1}},
        {"$group": {"_id": "$sensor", "time": {"$first": "$time"}, "battery": {"$first": "$battery"}}},
    ],
    "last of each sensor by $top": [
        {"$group": {"_id": "$sensor", "last": {"$top": {"sortBy": {"time": -1}, "output": ["$time", "$battery"]}}}}
    ],
    "last of one sensor": [{"$match": {"sensor": "s7"}}, {"$sort": {"time": -1}}, {"$limit": 1}],
    "all of one sensor": [{"$match": {"sensor": "s7"}}, {"$project": {"_id": 0, "time": 1}}, {"$sort": {"time": 1}}],
    "moving mean": [SOME, {"$setWindowFields": {**BY_SENSOR, "output": {"value": LAST_HOUR}}}, SUMMARY],
    "$densify": [SOME, {"$densify": {"field": "time", "partitionByFields": ["sensor"], "range": EACH_MINUTE}}, SUMMARY],
    "$fill": [SOME, {"$fill": {**BY_SENSOR, "output": {"value": {"method": "linear"}}}}, SUMMARY],
}


def lines(size: int) -> Iterator[Line]:
    readings = data.readings(size)
    yield from (pipeline(f"series, {name}", readings, stages) for name, stages in PIPELINES.items())
    yield Line("wire: series, distinct sensors", size, lambda it, _: it.db.readings.distinct("sensor"), [readings])
    yield Line(
        "wire: series, insert one",
        size,
        lambda side, new: side.db.readings.insert_one(new).inserted_id,
        [readings],
        before=lambda _, turn: data.reading(size + turn),
    )
