"""Stored polygons, through pymongo."""

import math
from collections.abc import Callable, Iterator

from pymongo import IndexModel
from servers import Document

from . import data
from .line import Fixture, Line, encoded


def searching(name: str, fixture: Fixture, operator: str, geometry: Callable[[int], Document], limit: int = 0) -> Line:
    return Line(
        f"wire: {fixture.name}, {name}",
        fixture.size,
        lambda side, query: side.db[fixture.name].find(query, {"_id": 1}, limit=limit).to_list(),
        [fixture],
        before=lambda _, turn: {"shape": {operator: {"$geometry": geometry(data.pick(turn, fixture.size))}}},
    )


def layer(name: str, count: int, vertices: int) -> Iterator[Line]:
    radius = 0.6 / math.sqrt(count)

    def make(number: int) -> Document:
        return {"_id": number, "owner": data.key(number), "shape": data.polygon(number, radius, vertices)}

    def route(number: int) -> Document:
        return {"type": "LineString", "coordinates": [data.position(number), data.position(number + 1)]}

    fixture = Fixture(name, count, make, [IndexModel([("shape", "2dsphere")])])
    yield searching("$geoIntersects a point", fixture, "$geoIntersects", data.point)
    yield searching("$geoIntersects a line", fixture, "$geoIntersects", route)
    yield searching("$geoIntersects a polygon", fixture, "$geoIntersects", lambda at: data.polygon(at, 5 * radius))
    yield searching("$geoWithin a polygon", fixture, "$geoWithin", lambda at: data.polygon(at, 5 * radius))
    yield searching("$near", fixture, "$near", data.point, limit=10)
    yield Line(
        f"wire: {name}, insert one",
        count,
        lambda side, new: side.db[name].insert_one(new).acknowledged,
        [fixture],
        before=lambda _, turn: encoded([make(count + turn)])[0],
    )


def lines(size: int) -> Iterator[Line]:
    yield from layer("parcels", data.share(size, 15), 16)
    if size > data.SMALL_SIZE:
        yield from layer("districts", 100, 2000)
