"""The documents that `speed.py` queries: listed places in `c`, and their `owners` and `cities`."""

import datetime
import functools
import random

from bson import Decimal128

KINDS = ["cafe", "bar", "shop", "park", "hotel", "museum", "clinic", "school"]
WORDS = "old new royal little grand blue green corner river garden market harbour station union star golden".split()
TAGS = [f"tag{number}" for number in range(500)]
CITIES = 200
START = datetime.datetime(2024, 1, 1)


def place(chance, number, owners):
    reviews = [{"by": chance.randrange(owners), "stars": chance.randint(1, 5)} for _ in range(chance.randint(0, 4))]
    return {
        "_id": number,
        "name": " ".join(chance.sample(WORDS, 2)).title() + f" {chance.randrange(10_000)}",
        "kind": chance.choice(KINDS),
        "rating": round(chance.uniform(1, 5), 1),
        "visits": chance.randrange(100_000),
        "flags": chance.randrange(1 << 12),
        "price": Decimal128(f"{chance.randrange(100, 10_000) / 100:.2f}"),
        "opened": START + datetime.timedelta(seconds=chance.randrange(2 * 365 * 86_400)),
        "owner": chance.randrange(owners),
        "address": {"city": chance.randrange(CITIES), "zip": f"{chance.randrange(100_000):05}"},
        "tags": chance.sample(TAGS, chance.randint(0, 5)),
        "reviews": reviews,
        "loc": {"type": "Point", "coordinates": [round(chance.uniform(2, 3), 6), round(chance.uniform(48, 49), 6)]},
    }


@functools.cache
def collections(count):
    """By name, the documents and the keys of the indexes."""
    chance, owners = random.Random(1), count // 10
    people = [
        {"_id": n, "email": f"owner{n}@example.com", "city": chance.randrange(CITIES), "boss": n // 4}
        for n in range(owners)
    ]
    indexes = [[("loc", "2dsphere")], [("tags", 1)], [("owner", 1), ("opened", -1)]]
    return {
        "c": ([place(chance, number, owners) for number in range(count)], indexes),
        "owners": (people, [[("email", 1)], [("boss", 1)]]),
        "cities": ([{"_id": number, "name": f"City {number}"} for number in range(CITIES)], []),
    }
