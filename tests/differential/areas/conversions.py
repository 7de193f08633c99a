"""Types, and conversions from each to each."""

from bson import Binary

import values
from areas import _calls, numbers
from areas._calls import Optional, one_of

UUID = "12345678-9abc-DEF0-1234-56789abcdef0"
TEXTS = "0 -0 +7 010 12 -2147483649 9223372036854775808 0x1A".split()
TEXTS += "1.5 .5 5. 1e3 1E+400 1e-400 1e-310 1e7000 0e7000 1e . -".split()
TEXTS += "-0x1A ff 101 inf -Infinity NaN snan 1_0 true YQ== YQ -_8 +/8= aB 2020-02-29 2021-02-29T00:00:00Z".split()
TEXTS += ["", " 1", "é", "0." + "6" * 40, "9" * 40, UUID, UUID[1:], "5f0000000000000000000001", "5f00"]
TEXTS += [
    "[]",
    '[1, 2.0, 3000000000, "a\\n", null, [true]]',
    '{"a": {"b": 1e2}, "c": 1, "a": 2}',
    "[1,]",
    '{"\\u0000": 1}',
]
VECTORS = [
    b"",
    b"\x10",
    b"\x10\x03\xa8",
    b"\x03\x00\x01\xff",
    b"\x27\x00\x00\x00\x80\x3f",
    b"\x27\x00\x01",
    b"\x03\x01",
    b"\x05\x00",
]
ARRAYS = [[], [True, 0, 1], [1, -128], [1.0, 0], [0.5, 3], [300], [1] * 9, ["a"]]
NAMES = "double string objectId bool date int long decimal binData array object".split()


def binary(chance):
    plain = Binary(chance.randbytes(chance.choice([1, 2, 3, 4, 8, 16])), chance.choice([0, 0, 128]))
    return chance.choice([plain, plain, chance.choice(values.BINARIES), Binary(chance.choice(VECTORS), 9)])


def anything(chance):
    scaled = lambda chance: chance.uniform(-10, 10) * 10 ** chance.randint(-7, 20)  # noqa: E731
    makers = [values.value, values.scalar, numbers.number, scaled, one_of(*TEXTS), one_of(*TEXTS), binary]
    return chance.choice([*makers, one_of(*values.TYPES, *ARRAYS)])(chance)


def target(chance):
    subtyped = {"type": chance.choice(["binData", 5]), "subtype": chance.choice([0, 0, 4, 128, 5.0, 7, 10, 1.5, "a"])}
    others = [1, 2, 16, 18.0, -1, 0, 20, "null", "regex", "missing", "Int", {"type": "int"}, subtyped, subtyped]
    return chance.choice(NAMES * 3 + ["string", "binData"] * 3 + others)


CONVERT = {"input": anything, "to": target, "onError": Optional(one_of("failed")), "onNull": Optional(one_of("none"))}
OPTIONS = {
    "format": Optional(one_of("base64", "base64url", "hex", "utf8", "uuid", "auto", "hex", "base64", "HEX")),
    "byteOrder": Optional(one_of(*["big", "little"] * 4, "middle")),
    "base": Optional(one_of(2, 8, 10, 16, 16, 16.0, 3)),
}
SHORTHANDS = "Bool Int Long Double Decimal String Date ObjectId UUID Array Object".split()
TABLE = {name: [anything] for name in ["$type", "$subtype", "$isNumber", *(f"$to{name}" for name in SHORTHANDS)]}


def scenario(chance):
    return _calls.scenario(
        chance, chance.choice([TABLE, TABLE, {"$convert": CONVERT}, {"$convert": CONVERT | OPTIONS}])
    )
