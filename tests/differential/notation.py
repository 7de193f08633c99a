"""BSON to and from Python, losing nothing: pymongo's own codec turns undefined into null and symbols into strings."""

import dataclasses
import functools
import struct
import time

import bson
from bson import CodecOptions, DatetimeConversion, DatetimeMS, ObjectId, Timestamp

DOCUMENT, ARRAY = 3, 4
FIXED_BYTES = {1: 8, 6: 0, 7: 12, 8: 1, 9: 8, 10: 0, 16: 4, 17: 8, 18: 8, 19: 16, 127: 0, 255: 0}
BYTES_BEYOND_LENGTH = {2: 4, 3: 0, 4: 0, 5: 5, 12: 16, 13: 4, 14: 4, 15: 0}
OPTIONS = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)
LENGTH = struct.Struct("<i")
RECENT_SECONDS = 6 * 3600
STARTED = time.time()


@dataclasses.dataclass(frozen=True)
class Raw:
    """A value of a type that pymongo lacks."""

    kind: int
    payload: bytes = b""


UNDEFINED = Raw(6)


def symbol(text):
    return Raw(14, LENGTH.pack(len(text.encode()) + 1) + text.encode() + b"\0")


@dataclasses.dataclass(frozen=True)
class Recent:
    """Stands for an ObjectId, date or timestamp that a server has just made, which cannot be the same on both."""

    kind: int


class Pairs(list):
    """A document given as pairs, so that it may repeat a name."""

    def items(self):
        return self


def encode(document):
    body = b"".join(element(name, value) for name, value in document.items())
    return LENGTH.pack(len(body) + 5) + body + b"\0"


def element(name, value):
    if isinstance(value, dict | Pairs):
        kind, payload = DOCUMENT, encode(value)
    elif isinstance(value, list | tuple):
        kind, payload = ARRAY, encode({str(position): inner for position, inner in enumerate(value)})
    elif isinstance(value, Raw):
        kind, payload = value.kind, value.payload
    else:
        alone = bson.encode({"": value})
        kind, payload = alone[4], alone[6:-1]
    return bytes([kind]) + name.encode() + b"\0" + payload


def decode(data, start=0):
    pairs = list(elements(data, start))
    document = dict(pairs)
    return document if len(document) == len(pairs) else Pairs(pairs)


def elements(data, start):
    at = start + 4
    while kind := data[at]:
        begin = data.index(0, at + 1) + 1
        name = data[at + 1 : begin - 1].decode(errors="backslashreplace")
        if kind in FIXED_BYTES:
            at = begin + FIXED_BYTES[kind]
        elif kind in BYTES_BEYOND_LENGTH:
            at = begin + LENGTH.unpack_from(data, begin)[0] + BYTES_BEYOND_LENGTH[kind]
        else:
            at = data.index(0, data.index(0, begin) + 1) + 1
        if kind == DOCUMENT:
            yield name, decode(data, begin)
        elif kind == ARRAY:
            yield name, [value for _, value in elements(data, begin)]
        else:
            yield name, leaf(kind, data[begin:at])


@functools.lru_cache(maxsize=1 << 14)
def leaf(kind, payload):
    whole = LENGTH.pack(len(payload) + 7) + bytes([kind, 0]) + payload + b"\0"
    try:
        value = bson.decode(whole, OPTIONS)[""]
    except bson.InvalidBSON:
        return Raw(kind, payload)
    if bson.encode({"": value}) != whole:
        return Raw(kind, payload)
    return Recent(kind) if abs(seconds_of(value) - STARTED) < RECENT_SECONDS else value


def seconds_of(value):
    if isinstance(value, DatetimeMS):
        return int(value) / 1000
    if isinstance(value, ObjectId):
        return int.from_bytes(value.binary[:4])
    return value.time if isinstance(value, Timestamp) else 0


def show(value):
    """Python source for the value, given `from values import *`."""
    if isinstance(value, Pairs):
        return "Pairs([" + ", ".join(f"({name!r}, {show(inner)})" for name, inner in value) + "])"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {show(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(show, value)) + "]"
    if isinstance(value, bson.Int64):
        return f"Int64({int(value)})"
    return "UNDEFINED" if value == UNDEFINED else repr(value)
