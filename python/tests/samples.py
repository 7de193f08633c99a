"""Seeded documents of many shapes, and a form in which they can be compared with Arrow's rows."""

import datetime
import math
import random

from bson import Decimal128, Int64, ObjectId

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
DOUBLES = [math.nan, math.inf, -math.inf, 0.0, -0.0, 0.5, -2.5, 1e300, 3.0]
WORDS = ["", "a", "A", "ab", "é", "z\0z", "😀", "$x", "\uffff"]


def documents(count, seed=1, missing=0.15):
    """Each field keeps to types that one column can hold. Any may be missing or null."""
    rng = random.Random(seed)

    def some(makers):
        chosen = [(name, make) for name, make in makers.items() if rng.random() >= missing]
        return {name: None if rng.random() < missing / 2 else make() for name, make in chosen}

    def number():
        return rng.choice([rng.randint(-3, 3), Int64(rng.randint(-3, 3)), rng.choice(DOUBLES)])

    inner = {"x": number, "word": lambda: rng.choice(WORDS)}
    makers = {
        "i": lambda: rng.randint(-3, 3),
        "big": lambda: rng.choice([1, Int64(2**63 - 1), Int64(-(2**63)), Int64(2**53 + 1)]),
        "x": number,
        "flag": lambda: rng.random() < 0.5,
        "word": lambda: rng.choice(WORDS),
        "time": lambda: EPOCH + datetime.timedelta(milliseconds=rng.randint(-3, 3)),
        "ref": lambda: ObjectId(rng.choice([bytes(12), b"\xff" * 12, b"\x01" * 11 + b"\0"])),
        "blob": lambda: rng.randbytes(rng.randint(0, 3)),
        "pair": lambda: [number(), number()],
        "tags": lambda: [rng.choice([*WORDS, None]) for _ in range(rng.choice([0, 1, 3, 12]))],
        "nested": lambda: some(inner),
        "parts": lambda: [some(inner) for _ in range(rng.randint(0, 2))],
    }
    return [{"_id": at, **some(makers)} for at in range(count)]


def plain(value):
    """A missing field equals a null, and a NaN equals itself."""
    match value:
        case {"$oid": str(digits)}:
            return bytes.fromhex(digits)
        case dict():
            return {name: plain(own) for name, own in value.items() if own is not None}
        case list() | tuple():
            return [plain(own) for own in value]
        case ObjectId():
            return value.binary
        case Decimal128():
            return value.to_decimal()
        case float() if math.isnan(value):
            return "NaN"
    return value


def by_id(rows):
    return sorted(plain(list(rows)), key=lambda row: row["_id"])
