"""Writes a seeded airborne scan as a LAS 1.2 file, with colours and times."""

import math
import random
import struct
from pathlib import Path

POINT = struct.Struct("<iiiHBBbBHdHHH")
HEADER = struct.Struct("<4sHH16sBB32s32sHHHIIBHI5I12d")
SCALE = 0.01
LAMBERT_93_CORNER = (484_000, 6_632_000)
CRS = "EPSG:2154"


def write_scan(path: Path, points: int, seed: int = 1) -> None:
    chance, side = random.Random(seed), math.isqrt(points) + 1
    records = bytearray()
    for number in range(points):
        bits = chance.getrandbits(64)
        x, y = number % side * 50 + (bits & 31), number // side * 50 + (bits >> 5 & 31)
        z, intensity, kind = 10_000 + (x + y) // 50 + (bits >> 10 & 255), bits >> 18 & 4095, 2 + (bits >> 30 & 3)
        colour = (bits >> 32 & 255, bits >> 40 & 255, bits >> 48 & 255)
        records += POINT.pack(x, y, z, intensity, 0b001001, kind, number % side % 30, 0, 7, number * 1e-5, *colour)
    (east, north), span = LAMBERT_93_CORNER, side * 0.5 + 1
    identity = (b"LASF", 0, 0, b"", 1, 2, b"", b"", 1, 2020)
    counts = (HEADER.size, HEADER.size, 0, 3, POINT.size, points, points, 0, 0, 0, 0)
    extent = (SCALE, SCALE, SCALE, east, north, 0, east + span, east, north + span, north, 200, 100)
    path.write_bytes(HEADER.pack(*identity, *counts, *extent) + records)
