"""The HTTP API through `http.client`, against the same work on MongoDB through pymongo. Both decode their answers."""

import functools
import http.client
import json
import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gridfs
from servers import Document

from . import data
from .line import DATABASE, Disagreement, Line, Side, Step

BY_CITY: list[Document] = [{"$group": {"_id": "$address.city", "total": {"$sum": "$total"}}}]


@functools.cache
def connection(side: Side) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", side.server.port)


def fetch(side: Side, method: str, path: str, body: Any = None) -> bytes:
    content, headers = None if body is None else json.dumps(body).encode(), {"Content-Type": "application/json"}
    connection(side).request(method, f"/api/v1/databases/{DATABASE}/{path}", content, headers)
    response = connection(side).getresponse()
    answer = response.read()
    if response.status >= 300:
        raise Disagreement(answer.decode())
    return answer


def ask(side: Side, method: str, path: str, body: Any = None) -> Any:
    return json.loads(fetch(side, method, f"collections/{path}", body))


def without_dates(_: Side, documents: list[Document]) -> list[Document]:
    """JSON spells them differently."""
    return [{name: value for name, value in one.items() if name != "placed"} for one in documents]


def finding(name: str, size: int, query: Step) -> Line:
    return Line(
        f"http: {name}",
        size,
        lambda side, given: ask(side, "POST", "orders/find", {"filter": given})["documents"],
        [data.orders(size)],
        query,
        without_dates,
        lambda side, given: side.decoded.orders.find(given).to_list(),
    )


def inserting(count: int) -> Line:
    return Line(
        f"http: insert {count:,}",
        count,
        lambda side, new: ask(side, "POST", "posted/documents", new)["inserted"],
        before=lambda _, turn: [data.shop(turn * count + at) for at in range(count)],
        peer_work=lambda side, new: len(side.decoded.posted.insert_many(new).inserted_ids),
    )


def downloading(length: int) -> Line:
    def before(side: Side, turn: int) -> None:
        if turn == 0:
            gridfs.GridFSBucket(side.decoded).upload_from_stream(str(length), random.Random(1).randbytes(length))

    return Line(
        "http: download a file, by its bytes",
        length,
        lambda side, _: fetch(side, "GET", f"buckets/fs/files/{length}"),
        before=before,
        peer_work=lambda side, _: gridfs.GridFSBucket(side.decoded).open_download_stream_by_name(str(length)).read(),
    )


def nearest_in_mongodb(side: Side, near: Document) -> list[Document]:
    stages: list[Document] = [{"$geoNear": {"near": near, "distanceField": "_distance"}}, {"$limit": 10}]
    return side.decoded.shops.aggregate(stages).to_list()


def all_lines(size: int) -> Iterator[Line]:
    orders, shops = [data.orders(size)], data.shops(data.share(size, 6))
    yield Line(
        "http: get by _id",
        size,
        lambda side, key: [ask(side, "GET", f"orders/documents/%22{key}%22")],
        orders,
        lambda _, turn: data.key(data.pick(turn, size)),
        without_dates,
        lambda side, key: [side.decoded.orders.find_one({"_id": key})],
    )
    yield finding("find by an index", size, lambda _, turn: {"customer": data.pick(turn, data.customers(size).size)})
    yield finding("find a status", size, lambda *_: {"status": "returned"})
    yield Line(
        "http: aggregate",
        size,
        lambda side, _: ask(side, "POST", "orders/aggregate", {"pipeline": BY_CITY})["documents"],
        orders,
        peer_work=lambda side, _: side.decoded.orders.aggregate(BY_CITY).to_list(),
    )
    yield Line(
        "http: nearest 10",
        shops.size,
        lambda side, near: ask(side, "POST", "shops/nearest", {"near": near})["documents"],
        [shops],
        before=lambda _, turn: data.point(-1 - turn),
        peer_work=nearest_in_mongodb,
        is_ordered=True,
    )
    yield Line(
        "http: patch by _id",
        shops.size,
        lambda side, at: ask(side, "PATCH", f"shops/documents/{at}", {"stars": 0}),
        [shops],
        peer_work=lambda side, at: side.decoded.shops.find_one_and_update(
            {"_id": at}, {"$set": {"stars": 0}}, return_document=True
        ),
    )
    yield inserting(1 if size == data.SMALL_SIZE else 5000)
    yield downloading(size * 100)


def lines(size: int) -> Iterator[Line]:
    return (replace(line, peer_name="pymongo") for line in all_lines(size))
