"""The command line against MongoDB's tools, and those tools on both servers. A time includes the program's start."""

import csv
import json
import shutil
import signal
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import servers
from bson import json_util
from servers import Document

from . import data
from .line import DATABASE, Fixture, Line, Side

ORDERS = ["--db", DATABASE, "--collection", "orders"]
IMPORT = ["--db", DATABASE, "--collection", "loaded", "--numInsertionWorkers", "2"]
SHOP_COLUMNS = ["_id", "name", "stars"]


def on_both(name: str, line: Line) -> Line:
    """The peer's tool against both servers."""
    assert line.peer_work
    return replace(line, name=f"tools: {name}", work=line.peer_work, peer_name="MongoDB")


def write_json(path: Path, fixture: Fixture) -> None:
    with path.open("w") as file:
        for number in range(fixture.size):
            print(json.dumps(fixture.make(number), default=json_util.default), file=file)


def write_csv(path: Path, fixture: Fixture) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, SHOP_COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(map(fixture.make, range(fixture.size)))


def loading(name: str, fixture: Fixture, write: Callable[[Path, Fixture], None], ending: str) -> Line:
    own, other = (["--coordinates", "none"], ["--type=csv", "--headerline"]) if ending == "csv" else ([], [])

    def before(side: Side, _: int) -> Path:
        path = side.shared_folder / f"{fixture.name}.{ending}"
        if not path.exists():
            write(path, fixture)
        fixture.create(side, "loaded")
        return path

    def after(side: Side, _: object) -> tuple[int, list[Any]]:
        return side.db.loaded.count_documents({}), side.db.loaded.find().sort("_id").limit(20).to_list()

    return Line(
        f"command: load {name}",
        fixture.size,
        lambda side, path: side.stipple("load", path, "--into", f"{DATABASE}.loaded", *own),
        before=before,
        after=after,
        peer_work=lambda side, path: side.tool("mongoimport", *IMPORT, *other, path),
        peer_name="mongoimport",
    )


def parsed(_: Side, text: str) -> list[Document]:
    return [json.loads(line) for line in text.splitlines()]


def exported_ids(side: Side, _: object) -> list[str]:
    return sorted(json.loads(line)["_id"] for line in (side.folder / "orders.jsonl").read_text().splitlines())


def reads(orders: Fixture) -> Iterator[Line]:
    export = Line(
        "command: export JSON",
        orders.size,
        lambda side, _: side.stipple("export", f"{DATABASE}.orders", "orders.jsonl", "--overwrite"),
        [orders],
        after=exported_ids,
        peer_work=lambda side, _: side.tool("mongoexport", *ORDERS, "--out", "orders.jsonl"),
        peer_name="mongoexport",
    )
    yield from (export, on_both("mongoexport", export))
    fields = "invoice,status,number,address.city"
    yield Line(
        "command: query to CSV",
        orders.size,
        lambda side, _: side.stipple("query", f"{DATABASE}.orders", "--fields", fields, "--format", "csv"),
        [orders],
        after=lambda _, text: sorted(text.splitlines()),
        peer_work=lambda side, _: side.tool("mongoexport", *ORDERS, "--type=csv", "--fields", fields),
        peer_name="mongoexport",
    )
    query = Line(
        "command: query by an index",
        orders.size,
        lambda side, _: side.stipple("query", f"{DATABASE}.orders", '{"customer": 7}', "--format", "json"),
        [orders],
        after=lambda side, text: [one["_id"] for one in parsed(side, text)],
        peer_work=lambda side, _: side.tool("mongoexport", *ORDERS, "--query", '{"customer": 7}'),
        peer_name="mongoexport",
    )
    yield query
    script = f"db.getSiblingDB('{DATABASE}').orders.find({{customer: 7}}).forEach(it => print(EJSON.stringify(it)))"
    shell = replace(
        query,
        peer_work=lambda side, _: side.run(side.options.mongosh, side.server.uri, "--quiet", "--eval", script),
        peer_name="mongosh",
        peer_option="mongosh",
    )
    yield from (shell, on_both("mongosh", shell)) if orders.size <= data.SMALL_SIZE else ()


def copies(orders: Fixture) -> Iterator[Line]:
    def clear(side: Side, _: int) -> None:
        shutil.rmtree(side.folder / "copy", ignore_errors=True)

    def restoring(backup: Line, name: str, work: Callable[[Side, Any], str], peer_name: str) -> Line:
        def before(side: Side, turn: int) -> None:
            clear(side, turn)
            (backup.work if side.is_stipple else dump)(side, None)
            side.client.drop_database(DATABASE)

        def after(side: Side, _: object) -> tuple[int, list[str]]:
            return side.db.orders.count_documents({}), sorted(side.decoded.orders.index_information())

        return Line(name, orders.size, work, [orders], before, after, undump, peer_name)

    def dump(side: Side, _: object) -> str:
        return side.tool("mongodump", "--out", "copy")

    def undump(side: Side, _: object) -> str:
        return side.tool("mongorestore", "--nsInclude", f"{DATABASE}.*", "copy")

    backup = Line(
        "command: backup",
        orders.size,
        lambda side, _: side.stipple("backup", "copy"),
        [orders],
        clear,
        # The lines that restore check what a copy holds.
        lambda side, _: any((side.folder / "copy").iterdir()),
        dump,
        "mongodump",
    )
    yield from (backup, on_both("mongodump", backup))
    yield restoring(backup, "command: restore", lambda side, _: side.stipple("restore", "copy"), "mongorestore")
    yield restoring(on_both("mongodump", backup), "tools: mongorestore", undump, "MongoDB")


def start_anew(side: Side, turn: int) -> servers.Server:
    folder, port = side.folder / f"new{turn}", side.options.port + 2 * servers.PEER_PORT_OFFSET
    if side.is_stipple:
        server = servers.stipple(side.options.stipple, folder, port)
    else:
        server = servers.mongodb(side.options.mongodb, folder, port)
    server.start()
    return server


def first_write(side: Side, turn: int) -> tuple[servers.Server, Any]:
    server = start_anew(side, turn)
    try:
        client = server.connect()
        client[DATABASE].first.insert_one({})
    except BaseException:
        server.stop(signal.SIGKILL)
        raise
    return server, client


def end(_: Side, started: tuple[servers.Server, Any]) -> int:
    server, client = started
    try:
        with client:
            return int(client[DATABASE].first.count_documents({}))
    finally:
        server.stop(signal.SIGKILL)


def first_read(side: Side, _: object) -> Any:
    side.server.start()
    with side.server.connect() as client:
        return client[DATABASE].orders.find_one({"invoice": "INV-000000007"})


def lines(size: int) -> Iterator[Line]:
    orders, shops = data.orders(data.share(size, 15)), data.shops(data.share(size, 6))
    yield from copies(orders)
    yield from reads(orders)
    load = loading("JSON", orders, write_json, "jsonl")
    yield from (load, on_both("mongoimport", load))
    yield loading("JSON of places", shops, write_json, "jsonl")
    yield loading("CSV", replace(shops, size=data.share(size, 3), indexes=()), write_csv, "csv")
    if size <= data.SMALL_SIZE:
        yield Line("command: start, and a first write", 0, first_write, after=end)
    yield Line(
        "command: start after a kill, and a first read",
        orders.size,
        first_read,
        [orders],
        before=lambda side, _: side.server.stop(signal.SIGKILL),
    )
