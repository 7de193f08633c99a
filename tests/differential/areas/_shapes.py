"""Locations and query shapes in one part of the globe, and ways to spoil them."""

import copy
from itertools import pairwise
from math import asin, atan2, cos, degrees, dist, inf, nan, pi, radians, sin

from bson import Decimal128, Int64

import values

CRS_NAMES = ["EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84", "urn:x-mongodb:crs:strictwinding:EPSG:4326"]
ODD = [*values.TYPES, 0, -1, -0.0, nan, inf, -inf, 91, -181, 180, 1e300, "", "Point", [1, 2], [[1, 2]], [1, 2, 3]]


def crs(name):
    return {"type": "name", "properties": {"name": name}}


def geometry(kind, coordinates):
    return {"type": kind, "coordinates": coordinates}


def closed(ring):
    return [*ring, ring[0]]


class Land:
    """On a lattice, positions often coincide and lie on each other's edges. Otherwise nothing ties."""

    def __init__(self, chance, is_lattice):
        self.chance, self.is_lattice = chance, is_lattice
        anywhere = (chance.randint(-170, 170), chance.randint(-70, 70))
        self.center = chance.choice([(0, 0), (0, 0), anywhere, anywhere, (180, 0), (-180, 50), (0, 90), (90, -88)])
        self.step = chance.choice([1, 1, 1, 5, 0.01] if is_lattice else [1, 1, 0.0001, 10, 25])
        # This lattice spans the globe, with edges between antipodes and rings that halve it.
        self.is_global = is_lattice and chance.random() < 0.1
        if self.is_global:
            self.center, self.step = (0, 0), 60
        reach = 9 * self.step
        self.wraps = abs(self.center[1]) + reach >= 90 or (
            abs(self.center[0]) + reach / cos(radians(abs(self.center[1]) + reach)) >= 180
        )

    def node(self, east, north):
        if self.is_global:
            return [east * 60, north * 30]
        x, y = self.center[0] + east * self.step, self.center[1] + north * self.step
        return [x - 360 if x > 180 else x + 360 if x < -180 else x, max(-90, min(90, y))]

    def toward(self, start, bearing, steps):
        x, y, arc = radians(start[0]), radians(start[1]), radians(steps * self.step)
        latitude = asin(sin(y) * cos(arc) + cos(y) * sin(arc) * cos(bearing))
        longitude = x + atan2(sin(bearing) * sin(arc), cos(y) * cos(arc) - sin(y) * sin(arc) * cos(bearing))
        return [(degrees(longitude) + 180) % 360 - 180, degrees(latitude)]

    def position(self):
        if self.is_lattice:
            return self.node(self.chance.randint(-3, 3), self.chance.randint(-3, 3))
        return self.toward(self.center, self.chance.uniform(0, 2 * pi), self.chance.uniform(0.01, 4))

    def positions(self, count):
        """They differ, and at most one is a pole."""
        while True:
            found = [self.position() for _ in range(count)]
            if len({(x % 360, y) if abs(y) < 90 else y for x, y in found}) == count:
                return found

    def star(self, center, near, far):
        count = self.chance.choice([5, 6, 8, 12, 40])
        bearings = [(at + self.chance.uniform(0, 0.5)) * 2 * pi / count for at in range(count)]
        ring = [self.toward(center, bearing, self.chance.uniform(near, far)) for bearing in bearings]
        return closed(ring[:: self.chance.choice([1, -1])])

    def rectangle(self, west, east, south, north):
        corners = [self.node(west, south), self.node(east, south), self.node(east, north), self.node(west, north)]
        return closed(corners[:: self.chance.choice([1, -1])])

    def rings(self):
        chance = self.chance
        if not self.is_lattice:
            center, size = self.position(), chance.choice([0.3, 1, 3])
            return [self.star(center, size / 2, size), self.star(center, size / 8, size / 4)][
                : chance.choice([1, 1, 2])
            ]
        if self.is_global:
            return [closed(self.positions(chance.choice([3, 3, 4])))]
        if chance.random() < 0.3 or abs(self.center[1]) + 3 * self.step >= 90:
            return [closed(self.positions(3))]
        if chance.random() < 0.25:
            return [self.rectangle(-3, 3, -3, 3), self.rectangle(-1, chance.randint(0, 1), chance.randint(-1, 0), 1)]
        return [self.rectangle(*sorted(chance.sample(range(-3, 4), 2)), *sorted(chance.sample(range(-3, 4), 2)))]

    def line(self):
        return self.positions(self.chance.choice([2, 2, 3, 4]))

    def several(self, make):
        return [make() for _ in range(self.chance.choice([1, 2, 2, 3, 6]))]

    def point(self):
        return geometry("Point", self.position())

    def pair(self):
        x, y = self.position()
        whole = [Int64(x), Decimal128(str(y))] if isinstance(x, int) else [x, y]
        return self.chance.choice([[x, y], [x, y], whole, {"lng": x, "lat": y}])

    def polygon(self):
        return geometry("Polygon", self.rings())

    def simple(self):
        kinds = {
            "Point": self.position,
            "LineString": self.line,
            "Polygon": self.rings,
            "MultiPoint": lambda: self.several(self.position),
            "MultiLineString": lambda: self.several(self.line),
            "MultiPolygon": lambda: self.several(self.rings),
        }
        [kind] = self.chance.choices(list(kinds), weights=[3, 4, 4, 1, 1, 1])
        return geometry(kind, kinds[kind]()) | (
            {"crs": crs(self.chance.choice(CRS_NAMES[:2]))} if self.rarely() else {}
        )

    def any_geometry(self):
        return (
            {"type": "GeometryCollection", "geometries": self.several(self.simple)} if self.rarely() else self.simple()
        )

    def area(self):
        wound = geometry("Polygon", self.rings()[:1]) | {"crs": crs(CRS_NAMES[2])}
        mixed = {"type": "GeometryCollection", "geometries": [self.polygon(), self.simple()]}
        many = geometry("MultiPolygon", self.several(self.rings))
        return self.chance.choices([self.polygon(), wound, mixed, many], weights=[5, 2, 1, 1])[0]

    def doubtful_polygon(self):
        """Its rings may cross, touch, repeat a position or lie apart."""
        ring = lambda: closed([self.position() for _ in range(self.chance.choice([3, 3, 4, 5]))])  # noqa: E731
        shell = self.rectangle(-3, 3, -3, 3)
        return geometry("Polygon", self.chance.choice([[ring()], [shell, ring()], [shell, ring(), ring()]]))

    def steps(self):
        """A distance in degrees."""
        return self.step * (self.chance.randint(0, 4) if self.is_lattice else self.chance.uniform(0, 5))

    def legacy_shape(self):
        shapes = {
            "$box": [self.pair(), self.pair()],
            "$center": [self.pair(), self.steps()],
            "$centerSphere": [self.pair(), radians(self.steps())],
            "$polygon": [self.pair() for _ in range(self.chance.randint(3, 6))],
        }
        name = self.chance.choice(list(shapes))
        return {name: shapes[name]}

    def rarely(self):
        return self.chance.random() < 0.08


def members(value):
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def chains(value):
    """Each list of positions in a value, as unit vectors. A position that is in no list makes one."""
    if is_position(value):
        return [[vector(value)]]
    if members(value) and all(map(is_position, members(value))):
        return [[vector(member) for member in members(value)]]
    return [chain for member in members(value) for chain in chains(member)]


def numbers(value):
    return [float(str(one)) if type(one) in (int, float, Int64, Decimal128) else nan for one in members(value)]


def is_position(value):
    return len(numbers(value)) == 2 and all(abs(number) <= 180 for number in numbers(value))


def vector(position):
    x, y = map(radians, numbers(position))
    return (cos(x) * cos(y), sin(x) * cos(y), sin(y))


def lies_on(place, start, end):
    """Whether the way from `start` to `end` is no longer through the place."""

    def angle(one, other):
        return 2 * atan2(dist(one, other), dist(one, [-coordinate for coordinate in other]))

    return angle(start, place) + angle(place, end) - angle(start, end) < 1e-14


def touch(ones, others):
    """Whether a vertex of one of these chains lies on one of the others. In a chain, its own edges do not count."""
    return any(
        lies_on(place, *edge) and not (one is other and place in edge)
        for one in ones
        for other in others
        for edge in pairwise(other)
        for place in one
    )


def spoiled(chance, given):
    """A copy with one value, at any depth, replaced, dropped, repeated or added."""
    root = [copy.deepcopy(given)]
    holder, key = root, 0
    while isinstance(holder[key], dict | list) and holder[key] and chance.random() < (1 if holder is root else 0.7):
        holder = holder[key]
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    roll = chance.random()
    if roll < 0.6 or holder is root:
        holder[key] = chance.choice(ODD)
    elif roll < 0.8:
        del holder[key]
    elif isinstance(holder, list):
        holder.insert(key, chance.choice([holder[key], chance.choice(ODD)]))
    else:
        holder[chance.choice(["extra", "$uniqueDocs", "$maxDistance", "$minDistance", "crs"])] = chance.choice(ODD)
    return root[0]
