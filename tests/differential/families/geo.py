"""Geo operators over GeoJSON points."""

from math import cos, pi, sin

from scenario import aggregate, find

COUNT = {"$count": "n"}
CENTER = {"type": "Point", "coordinates": [2.5, 48.5]}


def flower(vertices):
    angles = [2 * pi * at / vertices for at in range(vertices)]
    ring = [[2.5 + (0.3 + 0.1 * sin(7 * a)) * cos(a), 48.5 + (0.3 + 0.1 * sin(7 * a)) * sin(a)] for a in angles]
    return {"$geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}}


LINES = [
    aggregate("$geoWithin, 12 vertices", [{"$match": {"loc": {"$geoWithin": flower(12)}}}, COUNT]),
    aggregate("$geoIntersects, 5,000 vertices", [{"$match": {"loc": {"$geoIntersects": flower(5000)}}}, COUNT]),
    aggregate("$centerSphere", [{"$match": {"loc": {"$geoWithin": {"$centerSphere": [[2.5, 48.5], 0.004]}}}}, COUNT]),
    find("$near", {"loc": {"$near": {"$geometry": CENTER, "$maxDistance": 2000}}, "kind": "bar"}, ordered=True),
    aggregate("$geoNear", [{"$geoNear": {"near": CENTER, "distanceField": "metres"}}, {"$limit": 100}], ordered=True),
]
