"""The data of a shop, a map and some sensors. A document depends only on its number, so a line can name any."""

import datetime
import functools
import hashlib
import itertools
import math
import random

from pymongo import IndexModel
from servers import Document

from .line import Fixture

SMALL_SIZE = 1000
START = datetime.datetime(2025, 1, 1)
STATUSES = ["delivered"] * 11 + ["shipped", "shipped", "paid", "new", "returned"]
ORDERS_PER_CUSTOMER = 10
PRODUCTS = 5000
SENSORS = 100


def noise(number: int) -> bytes:
    return hashlib.blake2b(b"%d" % number).digest()


def key(number: int) -> str:
    return noise(number)[:10].hex()


def pick(turn: int, size: int, salt: str = "") -> int:
    """A number below the size, which lines with different salts do not share."""
    return random.Random(f"{salt}{turn}").randrange(size)


@functools.cache
def words() -> list[str]:
    draw = random.Random(1)
    return ["".join(draw.choices("eeettaaooiinnsshrdlcumwfgypb", k=draw.randint(2, 10))) for _ in range(20_000)]


@functools.cache
def prose() -> str:
    """Words at the frequencies of a language, so that it compresses like one."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words()) + 1)))
    return " ".join(random.Random(2).choices(words(), cum_weights=weights, k=1_000_000))


def text(number: int, length: int) -> str:
    start = number * 1_000_003 % (len(prose()) - length)
    return prose()[start : start + length]


def order(number: int, size: int) -> Document:
    """About 1 KB. Half have `attributes` with rare names. `number` and `reference` are unique, and have no index."""
    dice, word = noise(number), words()
    items = [
        {"sku": f"P{(dice[at] << 8 | dice[at + 1]) % PRODUCTS}", "count": dice[at] % 4 + 1, "price": dice[at + 1] / 4}
        for at in range(40, 42 + dice[10] % 6 * 2, 2)
    ]
    made = {
        "_id": dice[:10].hex(),
        "number": number,
        "invoice": f"INV-{number:09}",
        "reference": dice[52:60].hex(),
        "customer": number * 7919 % (size // ORDERS_PER_CUSTOMER),
        "status": STATUSES[dice[11] % 16],
        "placed": START + datetime.timedelta(0, number * 60 + dice[12] % 60),
        "total": (dice[13] << 8 | dice[14]) / 100,
        "items": items,
        "address": {"street": f"{dice[15]} {word[dice[16] << 6]} road", "city": word[dice[17]], "zip": dice[18] * 37},
        "tags": [word[at] for at in dice[20 : 20 + dice[19] % 4]],
        "note": text(number, 100 + dice[24] * 4),
    }
    if dice[25] < 64:
        made["coupon"] = word[dice[26]] if dice[25] < 48 else None
    if dice[27] < 32:
        made["gift"] = {"message": text(number + 1, 60), "wrapped": dice[28] < 128}
    if dice[29] < 128:
        made["attributes"] = {word[300 + at % 40]: at for at in dice[30 : 31 + dice[33] % 2]}
    return made


@functools.cache
def orders(size: int) -> Fixture:
    indexes = [IndexModel([("customer", 1), ("placed", -1)]), IndexModel("status"), IndexModel("items.sku")]
    return Fixture("orders", size, lambda at: order(at, size), [*indexes, IndexModel("invoice", unique=True)])


@functools.cache
def customers(orders_size: int) -> Fixture:
    def customer(number: int) -> Document:
        name = f"{words()[number % 997]} {words()[number % 19_997]}"
        return {"_id": number, "name": name, "country": words()[noise(number)[0] % 30], "referrer": (number - 1) // 3}

    return Fixture("customers", orders_size // ORDERS_PER_CUSTOMER, customer, [IndexModel("referrer")])


def reading(number: int) -> Document:
    """Each sensor reports once a minute. It misses a fifth of its values, and every seventh minute."""
    (step, sensor), dice = divmod(number, SENSORS), noise(number)
    moment = START + datetime.timedelta(minutes=step + step // 6)
    value = {"value": round(sensor + math.sin(step / 50) + dice[1] / 500, 2)} if dice[0] > 50 else {}
    return {"_id": number, "time": moment, "sensor": f"s{sensor}", "battery": 100 - step // 100 % 100, **value}


@functools.cache
def readings(size: int) -> Fixture:
    return Fixture("readings", size, reading, options={"timeseries": {"timeField": "time", "metaField": "sensor"}})


def position(number: int) -> list[float]:
    """In a square of one degree."""
    dice = noise(number)
    return [round(corner + int.from_bytes(dice[at : at + 3]) / 2**24, 6) for corner, at in ((8, 0), (47, 3))]


def point(number: int) -> Document:
    return {"type": "Point", "coordinates": position(number)}


def polygon(number: int, radius: float, vertices: int = 16) -> Document:
    """A jagged ring around the position of that number."""
    (x, y), dice = position(number), noise(number)
    spokes = [(2 * math.pi * at / vertices, radius * (0.6 + dice[at % 64] / 640)) for at in range(vertices)]
    ring = [[round(x + reach * math.cos(angle), 7), round(y + reach * math.sin(angle), 7)] for angle, reach in spokes]
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


def shop(number: int) -> Document:
    name = f"{words()[number % 1009]} {words()[number % 19_997]}"
    return {"_id": number, "name": name, "stars": noise(number)[9] % 5 + 1, "location": point(number)}


@functools.cache
def shops(size: int) -> Fixture:
    return Fixture("shops", size, shop, [IndexModel([("location", "2dsphere")])])


def share(size: int, divisor: int) -> int:
    """A smaller size for work that the peer takes long over. A small size stays."""
    return max(size // divisor, min(size, SMALL_SIZE))
