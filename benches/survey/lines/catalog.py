"""Connecting, and making and listing collections and indexes, through pymongo."""

from collections.abc import Iterator
from typing import Any

from pymongo import IndexModel

from . import data
from .line import DATABASE, Line, Side

INDEXES = {
    "a string": IndexModel("reference", name="built"),
    "a unique number": IndexModel("number", name="built", unique=True),
    "two fields": IndexModel([("address.city", 1), ("total", -1)], name="built"),
    "an array": IndexModel("tags", name="built"),
}


def first_query(side: Side, _: int) -> Any:
    client = side.server.connect()
    return client, client[DATABASE].orders.find_one({"_id": data.key(0)})


def disconnect(_: Side, result: Any) -> Any:
    result[0].close()
    return result[1]


def building(name: str, size: int, index: IndexModel) -> Line:
    def after(side: Side, _: object) -> int:
        count = side.db.orders.count_documents({}, hint="built")
        side.db.orders.drop_index("built")
        return count

    orders = [data.orders(size)]
    return Line(
        f"wire: createIndex on {name}", size, lambda it, _: it.db.orders.create_indexes([index]), orders, after=after
    )


def lines(size: int) -> Iterator[Line]:
    orders, scratch_size = data.orders(size), data.share(size, 30)

    def fill(side: Side, _: int) -> None:
        side.db.drop_collection("renamed")
        orders.create(side, "scratch").insert_many(orders.documents[:scratch_size])

    def is_gone(side: Side, _: object) -> bool:
        return "scratch" not in side.db.list_collection_names()

    yield from (building(name, size, index) for name, index in INDEXES.items())
    yield Line("wire: drop", scratch_size, lambda it, _: it.db.scratch.drop(), before=fill, after=is_gone)
    yield Line("wire: rename", scratch_size, lambda it, _: it.db.scratch.rename("renamed"), before=fill, after=is_gone)
    yield Line("wire: delete all", scratch_size, lambda it, _: it.db.scratch.delete_many({}).deleted_count, before=fill)
    yield Line("wire: collStats", size, lambda it, _: it.decoded.command("collStats", "orders")["count"], [orders])
    if size > data.SMALL_SIZE:
        return
    yield Line("wire: connect, and a first query", size, first_query, [orders], after=disconnect)
    yield Line("wire: create", 0, lambda it, turn: it.db.create_collection(f"made{turn}", check_exists=False).name)
    yield Line("wire: first insert", 0, lambda it, turn: it.db[f"implied{turn}"].insert_one({"_id": 1}).inserted_id)
    yield Line("wire: createIndex on a new collection", 0, lambda it, turn: it.db[f"indexed{turn}"].create_index("a"))
    yield Line("wire: createIndex that exists", size, lambda it, _: it.db.orders.create_index("status"), [orders])
    yield Line("wire: listIndexes", size, lambda it, _: list(it.decoded.orders.index_information()), [orders])
    yield Line(
        "wire: listCollections",
        size,
        lambda it, _: [own["name"] for own in it.decoded.list_collections() if not own["name"].startswith("system.")],
        [orders],
    )
    yield Line(
        "wire: dropDatabase",
        1,
        lambda it, _: it.client.drop_database("brief"),
        before=lambda it, _: [it.client.brief[name].insert_one({}) for name in "abc"],
        after=lambda it, _: "brief" not in it.client.list_database_names(),
    )
