"""Values of every BSON type, with their edges, and documents that mix them."""

from math import inf, nan

from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp

from notation import UNDEFINED, Pairs, Raw, symbol  # noqa: F401

INTS = [0, 1, -1, 2, 3, 5, -7, 10, 100, 255, 2**31 - 1, -(2**31)]
LONGS = [Int64(n) for n in (0, 1, -1, 2, 5, 2**31, -(2**31) - 1, 2**53, 2**53 + 1, 2**63 - 1, -(2**63))]
DOUBLES = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 1.5, 2.5, -2.5, 0.1, 3.14, 1e10, 2.0**31, 2.0**53, 2.0**63, -(2.0**63)]
DOUBLES += [1.7976931348623157e308, 5e-324, nan, inf, -inf]
DECIMALS = [Decimal128(text) for text in "0 -0 1 1.00 -1 2 0.1 2.5 -2.5 1E+3 2147483648 9223372036854775808".split()]
DECIMALS += [Decimal128(text) for text in ("1E-6176", "9" * 34 + "E+6111", "0." + "3" * 34, "NaN", "Inf", "-Inf")]
NUMBERS = INTS + LONGS + DOUBLES + DECIMALS
STRINGS = ["", "a", "b", "A", "ab", "abc", "a b", "1", "-2.5", " x ", "é", "naïve", "日本語", "😀", "a\nb", "a\0b"]
DATES = [DatetimeMS(n) for n in (0, 1, -1, 86_399_999, 951_782_400_000, 1_615_705_200_000, 1_700_000_000_123)]
DATES += [DatetimeMS(n) for n in (-62_135_596_800_000, 253_402_300_799_999, 2**63 - 1, -(2**63))]
OBJECT_IDS = [ObjectId("0" * 24), ObjectId("5f0000000000000000000001"), ObjectId("f" * 24)]
BINARIES = [Binary(b""), Binary(b"\x01"), Binary(b"\xff\x00\x10"), Binary(b"ab", 128), Binary(bytes(range(16)), 4)]
TIMESTAMPS = [Timestamp(1, 0), Timestamp(1_600_000_000, 7), Timestamp(2**32 - 1, 2**32 - 1)]
RARE = [*OBJECT_IDS, *BINARIES, *TIMESTAMPS, Regex("^a"), Regex("b", "i"), Code("f()"), MinKey(), MaxKey()]
# One of each type, for trying every type in a place.
TYPES = [None, True, 1, Int64(2), 2.5, Decimal128("3"), "a", DATES[6], OBJECT_IDS[1], BINARIES[1], TIMESTAMPS[1]]
TYPES += [Regex("^a"), Code("f()"), MinKey(), MaxKey(), [], [1], {}, {"a": 1}]
NAMES = ["a", "b", "c"]


def small(chance):
    """One of a few numbers in any type, so that comparisons often tie."""
    number = chance.randint(-1, 4)
    return chance.choice([number, number, number, Int64(number), float(number), Decimal128(str(number))])


def number(chance):
    return small(chance) if chance.random() < 0.5 else chance.choice(NUMBERS)


def scalar(chance):
    pools = [NUMBERS, STRINGS, [None], [True, False], DATES, RARE, None]
    [pool] = chance.choices(pools, weights=[3, 4, 2, 1, 1, 1, 7])
    return chance.choice(pool) if pool else small(chance)


def value(chance, depth=2):
    roll = chance.random() if depth else 1
    if roll < 0.22:
        return [value(chance, depth - 1) for _ in range(chance.choice([0, 1, 2, 2, 3]))]
    return document(chance, depth - 1) if roll < 0.4 else scalar(chance)


def document(chance, depth=2):
    return {name: value(chance, depth) for name in chance.sample(NAMES, chance.choice([0, 1, 2, 2, 3, 3]))}


def documents(chance, count, depth=2):
    return [{"_id": position, **document(chance, depth)} for position in range(count)]


def path(chance):
    later = chance.choices([*NAMES, *NAMES, "0", "1"], k=chance.choice([0, 0, 0, 1, 1, 2]))
    return ".".join([chance.choice(NAMES), *later])
