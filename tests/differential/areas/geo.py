"""Geo operators, `$geoNear` and geo indexes, over pairs and every GeoJSON type, also at the poles and longitude 180."""

import itertools
from math import dist, isclose, radians, sin

from areas._shapes import ODD, Land, chains, geometry, members, spoiled, touch
from scenario import Case, Scenario, aggregate, find

EARTH_RADIUS_METRES = 6_378_100
INDEX_OPTIONS = ["2dsphereIndexVersion", "bits", "min", "max", "coarsestIndexedLevel", "finestIndexedLevel", "sparse"]
STAGE_OPTIONS = "near distanceField includeLocs key query spherical minDistance maxDistance distanceMultiplier".split()
STAGE_OPTIONS += ["uniqueDocs", "num", "limit", "start", "collation", "other"]


class World:
    def __init__(self, chance):
        self.chance, self.land = chance, Land(chance, chance.random() < 0.5)
        self.kind = chance.choice([None, "2d", "2dsphere", "2dsphere", "2dsphere"])
        self.has_shapes = self.kind != "2d" and chance.random() < 0.7 and not (self.kind and self.land.is_global)
        self.path = chance.choice(["loc", "loc", "loc", "stops.at"])
        self.has_spatial_key = self.kind == "2d" and self.path == "loc" and chance.random() < 0.5
        self.has_ties = self.land.is_lattice or self.has_shapes

    def location(self):
        land = self.land
        if self.kind != "2dsphere" and not self.has_spatial_key and land.rarely():
            return land.several(land.point if self.kind is None else land.pair)
        if self.kind == "2d" or self.chance.random() < 0.15:
            return land.pair()
        return land.any_geometry() if self.has_shapes else land.point()

    def document(self, number, location=None):
        location = location or self.location
        document = {"_id": number, "k": number % 3, "home": self.land.position()}
        if self.land.rarely():
            return document | self.chance.choice([{}, {"loc": None}, {"loc": []}, {"stops": []}, {"stops": [{}]}])
        if self.path == "loc":
            return document | {"loc": location()}
        others = [{"at": self.location()} for _ in range(self.chance.choice([0, 0, 1, 2]))]
        return document | {"stops": [{"at": location()}, *others]}

    def indexes(self):
        key, other = {self.path: self.kind}, {"key": {"home": self.chance.choice(["2d", "2dsphere"])}}
        if self.has_spatial_key:
            return [{"key": key}, other]
        choices = [[{"key": key}]] * 6 + [[{"key": key | {"k": 1}}], [{"key": key}, other], [other, {"key": key}]]
        choices.append([{"key": key, "partialFilterExpression": {"k": {"$gte": 1}}}])
        if self.kind == "2dsphere":
            choices += [[{"key": {"k": 1} | key}], [{"key": key | {"home": "2dsphere"}}]]
        return self.chance.choice(choices) if self.kind else []

    def selection(self):
        land = self.land
        return self.chance.choice(
            [
                ("$geoWithin", {"$geoWithin": {"$geometry": land.area()}}),
                ("$geoIntersects", {"$geoIntersects": {"$geometry": land.any_geometry()}}),
                ("$geoIntersects", {"$geoIntersects": {"$geometry": land.area()}}),
                ("legacy shapes", {self.chance.choice(["$geoWithin", "$within"]): land.legacy_shape()}),
            ]
        )

    def search(self):
        """The centre, whether a pair is meant on the sphere, and the bounds in the unit that these give."""
        chance, land = self.chance, self.land
        is_geojson = chance.random() < (0.7 if self.kind == "2dsphere" else 0.05)
        is_spherical = chance.random() < (0.9 if self.kind == "2dsphere" and not is_geojson else 0.5)
        unit = radians(EARTH_RADIUS_METRES) if is_geojson else radians(1) if is_spherical else 1
        bounds = {"minDistance": land.steps() * unit / 2} if chance.random() < 0.3 else {}
        bounds |= {"maxDistance": land.steps() * unit} if chance.random() < 0.5 else {}
        return land.point() if is_geojson else land.pair(), is_spherical, bounds

    def near(self):
        center, is_spherical, bounds = self.search()
        name, bounds = "$nearSphere" if is_spherical else "$near", {f"${name}": it for name, it in bounds.items()}
        if "type" in center and not self.land.rarely():
            return {name: {"$geometry": center} | bounds}
        return {name: center} | bounds

    def near_filter(self):
        return {"home" if self.land.rarely() else self.path: self.near()} | self.condition()

    def condition(self):
        return self.chance.choice([{}, {}, {"k": 1}, {"k": {"$in": [1, 2]}}, {"k": {"$gt": 0}}, {"_id": {"$lt": 20}}])

    def stage(self):
        center, is_spherical, bounds = self.search()
        optional = {"query": self.condition(), "key": self.path, "distanceMultiplier": 0.001}
        optional |= {} if self.has_ties and self.path != "loc" else {"includeLocs": "from.here"}
        chosen = {name: value for name, value in optional.items() if self.chance.random() < 0.4}
        return {"near": center, "spherical": is_spherical, "distanceField": "d"} | bounds | chosen


def ties_by_id(answer):
    runs = itertools.groupby(answer["documents"], lambda document: document.get("d"))
    return {"documents": [one for _, run in runs for one in sorted(run, key=lambda document: document["_id"])]}


def selecting(world):
    label, test = world.selection()
    wanted = {world.path: test}
    forms = [wanted] * 6 + [{world.path: {"$not": test}}, wanted | world.condition(), {"home": test}]
    forms += [{"$or": [wanted, {world.path: world.selection()[1]}]}, {"stops": {"$elemMatch": {"at": test}}}]
    return find(label, world.chance.choice([*forms, {world.path: {"$elemMatch": test}}]), projection={"_id": 1})


def searching(world):
    chance, wanted = world.chance, world.near_filter()
    window = {} if world.has_ties else chance.choice([{}, {"limit": 3}, {"skip": 2, "limit": 5}])
    return chance.choice(
        [
            *[find("$near", wanted, ordered=not world.has_ties, projection={"k": 1}, **window)] * 4,
            find("$near, sort", wanted, ordered=True, sort={"k": -1, "_id": 1}, limit=7, projection={"k": 1}),
            Case("$near, count", {"count": "c", "query": wanted, **window}),
            Case("$near, distinct", {"distinct": "c", "key": "k", "query": wanted}),
        ]
    )


def staging(world):
    later = [] if world.has_ties else world.chance.choice([[], [{"$limit": 4}], [{"$match": {"k": 1}}, {"$skip": 1}]])
    pipeline = [{"$geoNear": world.stage()}, *later, {"$project": {"d": 1, "from": 1}}]
    return aggregate("$geoNear", pipeline, ordered=True, view=ties_by_id)


def with_variables(world):
    stage = world.stage()
    names = [name for name in ("near", "minDistance", "maxDistance") if name in stage]
    pipeline = [{"$geoNear": stage | {name: f"$${name}" for name in names}}, {"$project": {"d": 1}}]
    return aggregate("$geoNear, let", pipeline, {"let": {name: stage[name] for name in names}})


def joining(world):
    stage = world.stage() | {"near": geometry("Point", "$$home") if world.kind == "2dsphere" else "$$home"}
    inner = [{"$geoNear": stage}, {"$limit": 3}, {"$project": {"_id": 0, "d": 1}}]
    lookup = {"from": "c", "let": {"home": "$home"}, "pipeline": inner, "as": "near"}
    return aggregate(
        "$geoNear, $lookup", [{"$match": {"k": 0}}, {"$lookup": lookup}, {"$project": {"near": 1}}], margin=1e-8
    )


def with_metadata(world):
    fields = {"d": {"$meta": "geoNearDistance"}} | ({} if world.has_ties else {"p": {"$meta": "geoNearPoint"}})
    stage = {name: value for name, value in world.stage().items() if name != "distanceField"}
    later = [[{"$project": fields}], [{"$set": fields}], [{"$project": {"k": 1}}, {"$set": fields}], []]
    later.append([{"$group": {"_id": "$k", "d": {"$max": fields["d"]}}}])
    return world.chance.choice(
        [
            aggregate("$meta", [{"$geoNear": stage}, *world.chance.choice(later)]),
            find("$meta", world.near_filter(), projection=fields),
        ]
    )


def writing(world):
    wanted, change = world.near_filter(), {"$set": {"seen": True}}
    is_one = not world.has_ties and world.chance.random() < 0.7
    commands = [
        {"update": "c", "updates": [{"q": wanted, "u": change, "multi": not is_one}]},
        {"delete": "c", "deletes": [{"q": wanted, "limit": int(is_one)}]},
        {"findAndModify": "c", "query": wanted, "update": change, "new": True}
        | ({} if is_one else {"sort": {"_id": 1}}),
    ]
    return Case("$near, writes", world.chance.choice(commands))


def misplacing(world):
    near, within = world.near(), world.selection()[1]
    wanted = {world.path: near}
    forms = [{"$or": [wanted]}, {"$or": [wanted, {"k": 1}]}, {"$nor": [wanted]}, {"$and": [wanted, {"k": 1}]}]
    forms += [{"$and": [wanted, wanted]}, {world.path: {"$not": near}}, {world.path: {"$elemMatch": near}}]
    forms += [{"stops": {"$elemMatch": {"at": near}}}, {"$and": [wanted, {world.path: within}]}, wanted]
    for one in (near, within):
        forms += [{world.path: one | {"$exists": True}}, {world.path: {"$exists": True} | one}]
    form = world.chance.choice(forms)
    options = [
        {"sort": {"$natural": 1}},
        {"hint": {"$natural": 1}},
        {"hint": {"_id": 1}},
        {"hint": {"loc": "2dsphere"}},
    ]
    return world.chance.choice(
        [
            *[find("misplaced", form, projection={"_id": 1})] * 2,
            aggregate("misplaced", [{"$match": form}, {"$project": {"_id": 1}}]),
            find("$near, hint", wanted, projection={"_id": 1}, **world.chance.choice(options)),
        ]
    )


def asking_badly(world):
    chance, land = world.chance, world.land
    test = chance.choice([world.selection()[1], world.near()])
    odd = {name: chance.choice(ODD) for name in chance.sample(STAGE_OPTIONS, 1)}
    stage = world.stage() | {"key": world.path} | chance.choice([odd, {"near": spoiled(chance, land.point())}])
    return chance.choice(
        [
            *[find("bad operands", {world.path: spoiled(chance, test)}, projection={"_id": 1})] * 2,
            find("validity", {"home": {"$geoWithin": {"$geometry": land.doubtful_polygon()}}}, projection={"_id": 1}),
            aggregate("bad $geoNear", [{"$geoNear": stage}, {"$project": {"d": 1}}]),
        ]
    )


def storing(world):
    chance, land = world.chance, world.land
    makers = [lambda: spoiled(chance, world.location()), land.doubtful_polygon, land.area, lambda: chance.choice(ODD)]
    make = chance.choice([*makers, makers[0], lambda: geometry("Point", land.position()[::-1])])
    if chance.random() < 0.3:
        return Case("update", {"update": "c", "updates": [{"q": {"_id": 1}, "u": world.document(1, make)}]})
    return Case("insert", {"insert": "c", "documents": [world.document(100, make)]})


def placed(cases, world, has_flat_index):
    """Notes on each case what `excuse` needs."""
    for case in cases:
        case.world, case.has_flat_index = world, has_flat_index
    return cases


def defining(chance):
    world, cases = World(chance), []
    for number in range(6):
        kinds = chance.choices(["2d", "2dsphere", "2dsphere", "2dsphere", 1, -1, "hashed"], k=chance.randint(1, 2))
        key = dict(zip(chance.sample([world.path, "home", "k", f"x{number}"], 2), kinds, strict=False))
        options = {
            name: chance.choice([*ODD, *[1, 2, 3, 4, 5, 20, 31, 2.5] * 6]) for name in chance.sample(INDEX_OPTIONS, 1)
        }
        index = {"key": key, "name": f"i{number}"} | (chance.choice([{}, options]) if len(key) == 1 else {})
        cases.append(Case("createIndexes", {"createIndexes": "c", "indexes": [index]}, view=lambda _: {}))
        cases += [Case("listIndexes", {"listIndexes": "c"}), staging(world), selecting(world)]
        cases.append(Case("dropIndexes", {"dropIndexes": "c", "index": "*"}, view=lambda _: {}))
    world.documents = [world.document(number) for number in range(8)]
    return Scenario(world.documents, placed(cases, world, True))


def excuse(case, ours, theirs, is_sharded):
    command, world = repr(case.command), case.world
    is_spherical = any(word in command for word in ("$nearSphere", "$centerSphere", "'spherical': True"))
    if is_spherical and case.has_flat_index and world.land.wraps and "error" not in ours | theirs:
        return "Wrapping under `2d`"
    if case.label == "createIndexes" and {ours.get("error"), theirs.get("error")} <= {13026, 13027, 13068, 16804}:
        return "Several faults under `2d`"
    if not world.land.is_lattice:
        return None
    is_rounded = world.land.step % 1 and not is_spherical and "Distance'" in command
    if is_rounded and case.has_flat_index and "error" not in ours | theirs:
        return "Flat bounds within rounding"
    asked, found = chains(case.command), [{one["_id"]: one for one in it.get("documents", [])} for it in (ours, theirs)]
    differing = [number for number in found[0] | found[1] if found[0].get(number) != found[1].get(number)]
    if case.label in ("validity", "insert", "update") or ("error" in ours) != ("error" in theirs):
        codes = {
            error.get("code", error.get("error")) for it in (ours, theirs) for error in it.get("writeErrors", [it])
        }
        if codes <= {None, 2, 16755} and touch(asked, asked):
            return "Contact within rounding"
    stage = case.command.get("pipeline", [{}])[0].get("$geoNear", {})
    if case.label == "$geoNear" and abs(world.land.center[1]) == 90 and differing and "maxDistance" in stage:
        bound = stage["maxDistance"] * stage.get("distanceMultiplier", 1)
        if all(isclose((found[0] | found[1])[number]["d"], bound) for number in differing):
            return "Contact within rounding"
    stored = [chains(world.documents[number]) for number in differing if number in range(len(world.documents))]
    if (
        "error" not in ours | theirs
        and stored
        and all(in_contact(asked, one) or on_rim(case.command, one) for one in stored)
    ):
        return "Contact within rounding"
    return None


def in_contact(asked, stored):
    return touch(asked, stored + asked) or touch(stored, asked) or has_opposites(asked + stored)


def on_rim(value, stored):
    """Whether a stored vertex is at exactly the radius of a `$centerSphere` in the value."""
    if isinstance(value, dict) and "$centerSphere" in value:
        [[center]], chord = chains(value["$centerSphere"][0]), 2 * sin(value["$centerSphere"][1] / 2)
        return any(abs(dist(center, place) - chord) < 1e-14 for chain in stored for place in chain)
    return any(on_rim(member, stored) for member in members(value))


def has_opposites(all_chains):
    """Rounding decides the way of an edge between antipodes, and the order of two vertices at one pole."""
    edges = [edge for chain in all_chains for edge in itertools.pairwise(chain)]
    return any(min(dist(start, end), dist(start, [-it for it in end])) < 1e-14 for start, end in edges)


def scenario(chance):
    if chance.random() < 0.1:
        return defining(chance)
    world = World(chance)
    documents = [world.document(number) for number in range(30)]
    makers = {selecting: 16, asking_badly: 6, misplacing: 2, storing: 0 if world.has_spatial_key else 2}
    if world.kind:
        makers |= {searching: 5, staging: 6, with_variables: 1, joining: 1, with_metadata: 1, writing: 1}
    else:
        documents += [world.document(number, lambda: spoiled(chance, world.location())) for number in range(30, 40)]
    cases = [make(world) for make in chance.choices(list(makers), weights=makers.values(), k=50)]
    shard_key = {"loc": "2d"} if world.has_spatial_key else {"_id": "hashed"}
    indexes, world.documents = world.indexes(), documents
    cases = placed(cases, world, any("2d" in index["key"].values() for index in indexes))
    return Scenario(documents, cases, indexes=indexes, shard_key=shard_key, resets=True)
