"""Arithmetic, rounding, bits and trigonometry, on every type of number."""

import dataclasses

from bson import Decimal128, Int64

import compare
import values
from areas import _calls
from areas._calls import Optional, one_of

EXPONENTIAL = "$exp $ln $log10 $sigmoid $sin $cos $tan $asin $acos $atan $sinh $cosh $tanh $asinh $acosh $atanh".split()


def decimal(chance):
    digits = chance.choice([1, 2, 3, 4, 8, 16, 34])
    exponent = chance.choice([0, -1, -2, -digits, -digits, 1 - digits, chance.randint(-60, 40)])
    exponent = chance.randint(-6176, 6111) if chance.random() < 0.03 else exponent
    return Decimal128(f"{chance.choice(['', '', '-'])}{chance.randrange(10**digits)}E{exponent}")


def double(chance):
    return chance.choice([chance.uniform(-1, 1), round(chance.uniform(-100, 100), chance.randint(1, 4))])


def integer(chance):
    return chance.choice([*values.INTS, *values.LONGS, chance.randint(-(10**6), 10**6), Int64(chance.getrandbits(62))])


def number(chance):
    return chance.choice([values.number, values.number, decimal, decimal, double, integer])(chance)


def number_or_date(chance):
    return chance.choice(values.DATES) if chance.random() < 0.25 else number(chance)


PLACES = one_of(0, 1, 2, 2, 3, -1, -2, 15, 33, -9, -19, -20, 100, 101, -21, 2.0, Int64(1), Decimal128("2"))
TABLE = {
    "$add": [number_or_date, Optional(number_or_date), Optional(number)],
    "$subtract": [number_or_date, number_or_date],
    "$multiply": [number, Optional(number), Optional(number)],
    **{name: [number, number] for name in ["$divide", "$mod", "$pow", "$log", "$atan2"]},
    **{name: [number, Optional(PLACES)] for name in ["$round", "$trunc"]},
    **{name: [number] for name in ["$abs", "$floor", "$ceil", "$sqrt", "$degreesToRadians", "$radiansToDegrees"]},
    **{name: [number] for name in EXPONENTIAL},
    **{name: [integer, Optional(integer), Optional(integer)] for name in ["$bitAnd", "$bitOr", "$bitXor"]},
    "$bitNot": [integer],
}


def scenario(chance):
    return _calls.scenario(chance, TABLE)


def excuse(case, ours, theirs, is_sharded):
    is_rounded = case.label in [*EXPONENTIAL, "$pow", "$log", "$atan2"]
    if is_rounded and compare.agree(dataclasses.replace(case, tolerance=3e-33), ours, theirs):
        return "Last digit of a decimal function"
    if is_rounded and "9.99999999999999999999999999999999" in repr(ours) and "Decimal128('Infinity')" in repr(theirs):
        return "Last digit of a decimal function"
    return None
