"""What a line is, what it runs on, and when two answers agree."""

import argparse
import functools
import math
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import bson
from bson.raw_bson import RawBSONDocument
from pymongo import IndexModel
from pymongo.collection import Collection
from servers import Document, Server

DATABASE = "app"
REPLY_SECONDS_MAX = 30


class Side:
    """A server with its clients. `db` leaves documents as bytes, since decoding them would hide the server's time."""

    def __init__(self, server: Server, folder: Path, options: argparse.Namespace) -> None:
        self.server, self.options, self.is_stipple = server, options, server.name == "Stipple"
        self.shared_folder, self.folder = folder, folder / server.name
        self.folder.mkdir()
        self.client = server.connect(socketTimeoutMS=REPLY_SECONDS_MAX * 1000)
        self.decoded = self.client[DATABASE]
        self.db = self.client.get_database(DATABASE, bson.CodecOptions(RawBSONDocument))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def run(self, *words: str | Path) -> str:
        return subprocess.run(words, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def stipple(self, *words: str | Path) -> str:
        return self.run(self.options.stipple, *words, "--uri", self.server.uri)

    def tool(self, name: str, *words: str | Path) -> str:
        """One of MongoDB's."""
        return self.run(self.options.mongodb / name, "--uri", self.server.uri, *words)


Step = Callable[[Side, Any], Any]


def unchanged(_: Side, value: Any) -> Any:
    return value


@dataclass
class Line:
    """A turn passes its number through `before`, `work` and `after`, which gives the answer. Only `work` is timed."""

    name: str
    size: int
    work: Step
    needs: Sequence["Fixture"] = ()
    before: Step = unchanged
    after: Step = unchanged
    #: What the peer does in place of `work`.
    peer_work: Step | None = None
    peer_name: str = "MongoDB"
    #: The option that says where the peer's program is.
    peer_option: str | None = None
    is_ordered: bool = False
    turns_max: int = 200

    @property
    def heading(self) -> list[str]:
        return [self.name, f"{self.size:,}", self.peer_name]


@dataclass
class Fixture:
    """A collection that lines need. Its load is a line too."""

    name: str
    size: int
    make: Callable[[int], Document]
    indexes: Sequence[IndexModel] = ()
    options: Document = field(default_factory=dict)

    @functools.cached_property
    def documents(self) -> list[RawBSONDocument]:
        return encoded(map(self.make, range(self.size)))

    def create(self, side: Side, name: str) -> Collection[Any]:
        """An empty collection like this one."""
        side.db.drop_collection(name)
        collection = side.db.create_collection(name, **self.options)
        if self.indexes:
            collection.create_indexes(list(self.indexes))
        return collection

    def line(self) -> Line:
        return Line(
            f"wire: load {self.name}",
            self.size,
            lambda _, given: given[0].insert_many(given[1], ordered=False),
            before=lambda side, _: (self.create(side, self.name), self.documents),
            after=lambda side, _: side.db[self.name].count_documents({}),
            turns_max=3,
        )


def encoded(documents: Iterable[Document]) -> list[RawBSONDocument]:
    return [RawBSONDocument(bson.encode(document)) for document in documents]


def pipeline(name: str, source: Fixture, stages: Sequence[Document], *others: Fixture) -> Line:
    def work(side: Side, _: int) -> Any:
        return side.db[source.name].aggregate(stages).to_list()

    return Line(f"wire: {name}", source.size, work, [source, *others], is_ordered="$sort" in stages[-1])


class Disagreement(Exception):
    pass


def plain(value: Any) -> Any:
    """Without the order of fields, which the two may differ in."""
    if isinstance(value, RawBSONDocument):
        return plain(bson.decode(value.raw))
    if isinstance(value, Mapping):
        return {name: plain(value[name]) for name in sorted(value)}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def is_close(own: Any, other: Any) -> bool:
    """Sums of doubles depend on their order."""
    if isinstance(own, dict) and isinstance(other, dict):
        return own.keys() == other.keys() and all(is_close(own[name], other[name]) for name in own)
    if isinstance(own, list) and isinstance(other, list):
        return len(own) == len(other) and all(map(is_close, own, other))
    if isinstance(own, float) and isinstance(other, float):
        return math.isclose(own, other, rel_tol=1e-9, abs_tol=1e-9)
    return bool(own == other)


def require_agreement(own: Any, other: Any, is_ordered: bool) -> None:
    if not other:
        raise Disagreement(f"the peer's answer is {other!r}")
    is_set = isinstance(own, list) and not is_ordered
    if is_set and isinstance(other[0], RawBSONDocument):
        own, other = (sorted(answer, key=lambda document: document.raw) for answer in (own, other))
    if own == other:
        return
    own, other = (sorted(plain(answer), key=repr) if is_set else plain(answer) for answer in (own, other))
    if not is_close(own, other):
        raise Disagreement(f"{own!r:.180} against {other!r:.180}")
