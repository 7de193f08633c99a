"""The small files that the examples load. They are the same in every run, so a page can show exact results."""

import json
import random
import struct
from datetime import datetime, timedelta

TILE_POINTS = 2000

SHOPS = """name,kind,zip,open,rating,longitude,latitude
Le Fournil,bakery,75001,true,4.5,2.3412,48.8611
Chez Ada,cafe,75004,true,4.8,2.3522,48.8566
Page 12,books,75005,false,4.1,2.3470,48.8490
Le Zinc,cafe,75011,true,3.9,2.3790,48.8580
Trois Pommes,grocer,75011,true,4.3,2.3710,48.8630
Le Comptoir,cafe,75006,false,4.4,2.3330,48.8520
"""


def tile(west, south):
    """100 by 100 m of sloping ground with trees and a roof, as LAS 1.2 in point format 1 and EPSG:2154."""
    rng, points = random.Random(west), []
    for _ in range(TILE_POINTS):
        x, y, chance = (rng.random() for _ in range(3))
        kind, height = (6, 800) if 0.6 < x < 0.9 and 0.6 < y < 0.9 else (5, chance * 6000) if chance < 0.25 else (2, 0)
        points.append((int((west + 100 * x) * 100), int((south + 100 * y) * 100), int(3000 + 500 * y + height), kind))
    records = b"".join(
        struct.pack("<3iH2BbBHd", x, y, z, 100 * kind + number % 50, 0b001001, kind, 0, 0, 1, number / 100)
        for number, (x, y, z, kind) in enumerate(points)
    )
    keys = struct.pack("<12H", 1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 2154)
    system = struct.pack("<H16sHH32x", 0, b"LASF_Projection", 34735, len(keys)) + keys
    bounds = [end(point[axis] for point in points) / 100 for axis in range(3) for end in (max, min)]
    layout = (227, 227 + len(system), 1, 1, 28, TILE_POINTS, TILE_POINTS)
    header = struct.pack("<4s20x2B64x2HHIIBHII16x12d", b"LASF", 1, 2, 1, 2024, *layout, *[0.01] * 3, 0, 0, 0, *bounds)
    return header + system + records


def districts():
    def district(name, west, east):
        ring = [[west, 48.84], [east, 48.84], [east, 48.87], [west, 48.87], [west, 48.84]]
        return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    features = [district("West", 2.32, 2.36), district("East", 2.36, 2.4)]
    return json.dumps({"type": "FeatureCollection", "features": features})


def logger():
    """Two probes, read every 20 minutes for two days."""
    times = [datetime(2024, 3, 25) + timedelta(minutes=20 * step) for step in range(144)]
    rows = (f"{at:%d/%m/%Y,%H:%M},P{probe},{probe + step / 8}\n" for step, at in enumerate(times) for probe in (1, 2))
    return "Date,Time,Probe,Tilt\n" + "".join(rows)


def write(folder):
    files = {
        "tiles/west.las": tile(484_700, 6_632_750),
        "tiles/east.las": tile(484_800, 6_632_750),
        "shops.csv": SHOPS.encode(),
        "districts.geojson": districts().encode(),
        "logger.csv": logger().encode(),
        "report.pdf": b"%PDF-1.7\n" + bytes(300_000),
        "photos/north.jpg": bytes(2000),
        "photos/south.jpg": bytes(3000),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
