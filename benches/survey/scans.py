"""A generated LAS file."""

import struct
from pathlib import Path

import numpy as np

#: A record of LAS point format 3.
RECORD = np.dtype(
    [("xyz", "<i4", 3), ("intensity", "<u2"), ("returns", "u1"), ("class", "u1"), ("angle", "i1"), ("user", "u1")]
    + [("source", "<u2"), ("time", "<f8"), ("colour", "<u2", 3)]
)
HEADER_BYTES = 227
SCALE = 0.01


def write_scan(path: Path, count: int) -> None:
    """Rolling ground under trees, with ten points to the square metre."""
    rng, side, points = np.random.default_rng(1), (count / 10) ** 0.5, np.zeros(count, RECORD)
    x, y = np.sort(rng.uniform(0, side, count)), rng.uniform(0, side, count)
    is_tree = rng.random(count) < 0.3
    z = 100 + 20 * np.sin(x / 90) * np.cos(y / 70) + is_tree * rng.uniform(0, 25, count)
    points["xyz"] = np.column_stack([x, y, z]) / SCALE
    points["intensity"], points["colour"] = rng.integers(0, 4096, count), rng.integers(0, 65536, (count, 3))
    points["returns"] = np.where(is_tree, 1 | 2 << 3, 1 | 1 << 3) | rng.integers(0, 2, count) << 6
    points["class"], points["angle"] = np.where(is_tree, 5, 2), y % 40 - 20
    points["source"], points["time"] = y // 200, np.arange(count) / 1e5
    sizes = struct.pack("<HIIBHI20x", HEADER_BYTES, HEADER_BYTES, 0, 3, RECORD.itemsize, count)
    bounds = [bound for own in (x, y, z) for bound in (own.max(), own.min() - SCALE)]
    with path.open("wb") as file:
        file.write(b"LASF" + bytes(20) + b"\1\2" + bytes(68) + sizes + struct.pack("<3d24x6d", *[SCALE] * 3, *bounds))
        points.tofile(file)
