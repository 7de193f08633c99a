"""What an area generates: a collection named `c`, and commands to send."""

import dataclasses
from collections.abc import Callable

WRITES = {"insert", "update", "delete", "findAndModify"}


@dataclasses.dataclass
class Case:
    # What is being tried, such as an operator. Reports are grouped by it.
    label: str
    command: dict
    # Whether the order of a cursor's documents counts.
    ordered: bool = False
    # The relative difference allowed between two doubles or two decimals, and the absolute one.
    tolerance: float = 0.0
    margin: float = 0.0
    # Whether arrays in the results are sets, whose order MongoDB leaves open.
    sets: bool = False
    # Whether equal numbers of different types agree, as where either may stand for a group.
    any_number: bool = False
    # Picks what to compare from an answer that is no error.
    view: Callable | None = None
    # The collections to compare afterwards. After a write command the default is `c`.
    changes: tuple | None = None
    admin: bool = False
    # Whether `$db.` at the start of any string in the command stands for the scenario's database.
    names_database: bool = False

    def changed(self):
        return self.changes if self.changes is not None else ("c",) * (next(iter(self.command)) in WRITES)


@dataclasses.dataclass
class Scenario:
    documents: list
    cases: list
    # As `createIndexes` takes them. A missing name is filled in.
    indexes: list = dataclasses.field(default_factory=list)
    # As `create` takes them. With `exists=False` there is no collection at all.
    options: dict = dataclasses.field(default_factory=dict)
    exists: bool = True
    # Further collections, by name. They are sharded by `_id` whenever `c` is sharded.
    others: dict = dataclasses.field(default_factory=dict)
    # The key under which Stipple shards `c` in half of the scenarios, or None to keep it whole.
    shard_key: dict | None = dataclasses.field(default_factory=lambda: {"_id": "hashed"})
    # Whether each write finds the documents as they were given, and not as earlier writes left them.
    resets: bool = False


def find(label, filter=None, ordered=False, **options):
    return Case(label, {"find": "c", "filter": {} if filter is None else filter, **options}, ordered=ordered)


def aggregate(label, pipeline, options=None, **comparison):
    return Case(label, {"aggregate": "c", "pipeline": pipeline, "cursor": {}, **(options or {})}, **comparison)
