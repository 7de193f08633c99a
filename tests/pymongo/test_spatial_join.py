"""`$spatialJoin` on three shards gives the pairs, the intersections and the verdicts on validity that GEOS does."""

import collections
import math
import random

import pytest
import shapely
from shapely.geometry import mapping, shape

import pymongo
from servers import running

PREDICATES = {
    "intersects": "intersects",
    "within": "within",
    "contains": "contains",
    "coveredBy": "covered_by",
    "covers": "covers",
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("join") / "cluster", 3) as client:
        yield client


@pytest.fixture
def db(client, request):
    return client[request.node.name[5:45].replace("[", "_").rstrip("]")]


def join(collection, *after, before=(), **options):
    stage = {"from": "b", "localField": "g", "foreignField": "g", "as": "b", **options}
    return list(collection.aggregate([*before, {"$spatialJoin": stage}, *after]))


def fill(collection, geometries, key=None):
    if key:
        collection.database.client.admin.command("shardCollection", collection.full_name, key=key)
    collection.insert_many({"_id": at, "g": it} for at, it in enumerate(geometries))


def star(chance, place, x, y, radius):
    count = chance.choice([3, 4, 5, 6, 8, 30])
    angles = ((at + 0.8 * chance.random()) / count * math.tau for at in range(count))
    lengths = (radius * chance.uniform(0.4, 1) for _ in range(count))
    ring = [place(x + r * math.cos(a), y + r * math.sin(a)) for a, r in zip(angles, lengths, strict=True)]
    return [*ring, ring[0]][:: chance.choice([1, -1])]


def polygon(chance, place):
    x, y, radius = chance.uniform(0, 10), chance.uniform(0, 10), chance.choice([2, 3, 5, 9])
    if chance.random() < 0.2:
        corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
        shell = [place(x + (across - 0.5) * radius, y + (up - 0.5) * radius) for across, up in corners]
    else:
        shell = star(chance, place, x, y, radius)
    near = lambda middle: middle + chance.uniform(-0.3, 0.3) * radius  # noqa: E731
    return [shell, *(star(chance, place, near(x), near(y), radius / 3) for _ in range(chance.choice([0, 0, 1, 2])))]


def geometry(chance, place):
    """It may well be invalid."""
    point = lambda: place(chance.uniform(0, 10), chance.uniform(0, 10))  # noqa: E731
    line = lambda: star(chance, place, *point(), 3)[: chance.randint(2, 5)]  # noqa: E731
    makers = [("Point", point), ("LineString", line), *[("Polygon", lambda: polygon(chance, place))] * 4]
    kind, make = chance.choice(makers)
    if chance.random() < 0.6:
        return {"type": kind, "coordinates": make()}
    return {"type": f"Multi{kind}", "coordinates": [make() for _ in range(chance.randint(1, 3))]}


def on_lattice(x, y):
    """Shapes then share edges and corners, and points lie on boundaries."""
    return [round(x), round(y)]


def anywhere(x, y):
    return [x, y]


def valid_geometries(seed, place, count):
    chance, found = random.Random(seed), []
    while len(found) < count:
        if shape(made := geometry(chance, place)).is_valid:
            found.append(made)
            # What fills a hole touches its polygon all round.
            if made["type"] == "Polygon":
                found.extend({"type": "Polygon", "coordinates": [hole]} for hole in made["coordinates"][1:])
    return found


def pairs_by_geos(left, right, predicate, **options):
    found = shapely.STRtree(right).query(left, predicate, **options)
    return sorted(zip(*found.tolist(), strict=True))


def pairs(results):
    return sorted((pair["_id"], pair["b"]["_id"]) for pair in results)


def parts_of(geometry, dimension):
    return shapely.union_all(
        [part for part in shapely.get_parts(geometry) if shapely.get_dimensions(part) == dimension]
    )


@pytest.mark.parametrize("place", [on_lattice, anywhere])
def test_pairs_and_overlays(db, place):
    local, foreign = valid_geometries(1, place, 110), valid_geometries(2, place, 70)
    foreign += local[:25]
    fill(db.a, local, {"_id": "hashed"})
    fill(db.b, foreign, {"_id": "hashed"} if place is on_lattice else None)
    left, right = [shape(it) for it in local], [shape(it) for it in foreign]
    for predicate, name in PREDICATES.items():
        expected = pairs_by_geos(left, right, name)
        assert pairs(join(db.a, predicate=predicate)) == expected and len(expected) > 50, predicate

    near = join(db.a, predicate="distance", maxDistance=1.3, distanceField="d", coordinates="planar")
    assert pairs(near) == pairs_by_geos(left, right, "dwithin", distance=1.3)
    assert pairs(near) == pairs(join(db.a, predicate="distance", maxDistance=1.3, coordinates="planar"))
    assert all(abs(it["d"] - left[it["_id"]].distance(right[it["b"]["_id"]])) < 1e-12 for it in near)

    kinds = collections.Counter()
    for pair in join(db.a, intersectionField="cut", areaField="area", coordinates="planar"):
        one, other = left[pair["_id"]], right[pair["b"]["_id"]]
        common, dimension = one.intersection(other), min(shapely.get_dimensions([one, other]))
        are_lines = max(shapely.get_dimensions([one, other])) == 1 and common.length == 0
        expected = parts_of(common, 0 if are_lines else dimension)
        kinds[pair["cut"] and pair["cut"]["type"]] += 1
        assert abs(pair["area"] - common.area) < 1e-10, pair
        if pair["cut"] is None:
            assert expected.is_empty and pair["area"] == 0, pair
            continue
        cut = shape(pair["cut"])
        assert cut.is_valid and abs(cut.area - expected.area) < 1e-10, pair
        assert cut.hausdorff_distance(expected) < 1e-9, pair
    assert len(kinds) == 7, kinds


def test_validity(db):
    chance = random.Random(3)
    given = [geometry(chance, on_lattice) for _ in range(6000)]
    square = [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]
    halved = [[0, 2], [2, 1], [4, 2], [2, 3], [0, 2]]
    nested = [[[1, 1], [3, 1], [3, 3], [1, 3], [1, 1]], [[1.5, 1.5], [2, 1.5], [2, 2], [1.5, 1.5]]]
    given += [{"type": "Polygon", "coordinates": rings} for rings in ([square, halved], [square, *nested])]
    given.append({"type": "MultiPolygon", "coordinates": [[square, nested[0]], [nested[1]]]})
    fill(db.a, given, {"_id": "hashed"})
    reports = {it["invalid"]["_id"]: it["invalid"]["reason"] for it in join(db.a, onInvalid="report")}
    assert sorted(reports) == [at for at, it in enumerate(given) if not shape(it).is_valid]
    assert len({reason.translate(str.maketrans("", "", "0123456789.-")) for reason in reports.values()}) == 8


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 1]]]}, "does not end there"),
        ({"type": "Polygon", "coordinates": [[0, 0], [1, 0], [1, 1], [0, 0]]}, "array of two numbers"),
        ({"type": "Point", "coordinates": [500000, 4000000]}, 'need coordinates: "planar"'),
        ({"type": "GeometryCollection", "geometries": []}, "GeometryCollection is not supported"),
        ([math.nan, 1], "out of range"),
        ("Paris", "neither a GeoJSON geometry nor a pair"),
    ],
)
def test_a_bad_geometry_is_named(client, given, reason):
    db = client.bad
    db.b.replace_one({"_id": "lot 7"}, {"g": given}, upsert=True)
    with pytest.raises(pymongo.errors.OperationFailure) as refusal:
        join(db.b)
    assert '_id "lot 7" in b' in refusal.value.details["errmsg"] and reason in refusal.value.details["errmsg"]


def test_an_index_does_not_hide_that_a_scan_is_in_other_units(db):
    db.scan.create_index([("g", "2d")], min=-1e8, max=1e8)
    fill(db.scan, [[500_000, 6_000_000]])
    fill(db.b, [mapping(shapely.box(0, 0, 1, 1))])
    with pytest.raises(pymongo.errors.OperationFailure, match="not a longitude and a latitude"):
        join(db.scan)


def test_points_per_parcel(db):
    chance = random.Random(4)
    points = [[chance.randrange(-400, 400) / 20, chance.randrange(-400, 400) / 20] for _ in range(20_000)]
    parcels = [shapely.Point(x, y).buffer(2.5, 3) for x in range(-16, 16, 4) for y in range(-16, 4, 4)]
    db.scan.create_index([("g", "2d")])
    db.client.admin.command("shardCollection", db.scan.full_name, key={"g": "2d"})
    for shard, x in zip(db.client.admin.command("listShards")["shards"], [-20, 0], strict=False):
        db.client.admin.command("split", db.scan.full_name, middle={"g": [x, 0]})
        db.client.admin.command("moveChunk", db.scan.full_name, find={"g": [x + 1, 1]}, to=shard["_id"])
    fill(db.scan, points)
    fill(db.parcels, map(mapping, parcels))
    db.create_collection("b", viewOn="parcels", pipeline=[{"$match": {"_id": {"$gte": 3}}}])
    expected = collections.Counter(at for _, at in pairs_by_geos(shapely.points(points), parcels, "within") if at >= 3)
    group = {"$group": {"_id": "$b._id", "n": {"$sum": 1}}}
    for before in [[], [{"$sort": {"_id": 1}}, {"$skip": 0}]]:
        counts = join(db.scan, group, before=before, predicate="within")
        assert {it["_id"]: it["n"] for it in counts} == expected
    stage = {"$spatialJoin": {"from": "b", "localField": "g", "foreignField": "g", "as": "b"}}
    plan = db.command("aggregate", "scan", pipeline=[stage, group], explain=True)["queryPlanner"]
    assert plan["joinsOnShards"] and len(plan["winningPlan"]["shards"]) > 1
    assert join(db.missing) == [] and join(db.scan, **{"from": "missing"}) == []
    (kept,) = join(db.scan, {"$limit": 1}, keepGeometry=True)
    assert shape(kept["b"]["g"]) == parcels[kept["b"]["_id"]]


def test_metres(db):
    """The figures are those of WGS 84: its surface, and a degree along the equator and north from it."""
    fill(db.b, [mapping(shapely.box(-180, -90, 180, 90))])
    halves = [shapely.Polygon([(-180, -90), (180, side * 90), (-180, 90)]) for side in (1, -1)]
    fill(db.a, map(mapping, [shapely.box(-180, 0, 0, 90), *halves]))
    areas = [it["m2"] for it in join(db.a, {"$sort": {"_id": 1}}, areaField="m2")]
    assert areas == pytest.approx([510_065_621_724_088 / parts for parts in (4, 2, 2)], rel=1e-12)

    fill(db.places, [[179.5, 0], [20, 1], [20, 1.01]])
    fill(db.marks, [[-179.5, 0], mapping(shapely.LineString([(-60, 0), (90, 0)]))])
    options = {"from": "marks", "predicate": "distance", "maxDistance": 111_400, "distanceField": "m"}
    distances = {it["_id"]: it["m"] for it in join(db.places, **options)}
    assert distances == pytest.approx({0: 111_319.49, 1: 110_574.39}, abs=0.03)
