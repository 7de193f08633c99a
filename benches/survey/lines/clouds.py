"""The command line on a point cloud, against PDAL on files. COPC is PDAL's counterpart of an indexed collection."""

import struct
from collections.abc import Iterator
from pathlib import Path

from scans import write_scan

from .line import DATABASE, Line, Side, Step

POINTS = f"{DATABASE}.points"
#: Half the side of a square, between the steps of any usual scale so that no point lies on an edge.
REACH = 5.00005


def pdal(side: Side, *words: str | Path) -> str:
    return side.run(side.options.pdal, *words)


def header(path: Path) -> tuple[int, tuple[float, ...]]:
    """The number of points, and the greatest and least of X, Y and Z."""
    with path.open("rb") as file:
        start = file.read(255)
    count = struct.unpack_from("<Q", start, 247) if start[25] >= 4 else struct.unpack_from("<I", start, 107)
    return count[0], struct.unpack_from("<6d", start, 179)


def lines(size: int, given: Path | None) -> Iterator[Line]:
    """On the given scan, or else on a generated one of that size."""
    size = header(given)[0] if given else size

    def scan(side: Side) -> Path:
        if given:
            return given
        path = side.shared_folder / "scan.laz"
        if not path.exists():
            write_scan(path.with_suffix(".las"), size)
            pdal(side, "translate", path.with_suffix(".las"), path, "--writers.las.forward=all")
        return path

    def load(side: Side, path: Path) -> None:
        if side.is_stipple:
            side.stipple("load", path, "--into", POINTS)
        else:
            pdal(side, "translate", path, "points.copc.laz", "--writers.copc.forward=all")

    def unload(side: Side, _: int) -> Path:
        side.db.points.drop()
        (side.folder / "points.copc.laz").unlink(missing_ok=True)
        return scan(side)

    def count(side: Side, _: object) -> int:
        if side.is_stipple:
            return side.db.points.count_documents({})
        return header(side.folder / "points.copc.laz")[0] if (side.folder / "points.copc.laz").exists() else 0

    def loaded(side: Side, _: int) -> Path:
        if not count(side, None):
            load(side, scan(side))
        return scan(side)

    def square(side: Side, turn: int) -> tuple[float, ...]:
        east, west, north, south, *_ = header(loaded(side, turn))[1]
        x, y = round((east + west) / 2), round((north + south) / 2)
        return x - REACH, y - REACH, x + REACH, y + REACH

    def line(name: str, work: Step, peer_work: Step, before: Step, after: Step) -> Line:
        return Line(f"command: {name}", size, work, (), before, after, peer_work, "PDAL", "pdal")

    def exporting(ending: str, *settings: str) -> Line:
        """PDAL reads the first file, which is quicker for it than its COPC."""
        name = f"out.{ending}"

        def after(side: Side, _: object) -> int:
            path = side.folder / name
            return path.read_bytes().count(b"\n") if ending == "csv" else header(path)[0]

        return line(
            f"export a cloud to .{ending}",
            lambda side, _: side.stipple("export", POINTS, name, "--overwrite"),
            lambda side, path: pdal(side, "translate", path, name, *settings),
            loaded,
            after,
        )

    yield line("load a cloud", load, load, unload, count)
    yield exporting("las", "--writers.las.forward=all")
    yield exporting("laz", "--writers.las.forward=all")
    yield exporting("copc.laz", "--writers.copc.forward=all")
    yield exporting("csv")
    yield line(
        "export a square of a cloud",
        lambda side, box: side.stipple(
            "export", POINTS, "cut.las", "--overwrite", f"--rectangle={','.join(map(str, box))}"
        ),
        lambda side, box: pdal(
            side,
            "translate",
            "points.copc.laz",
            "cut.las",
            f"--readers.copc.bounds=({list(box[::2])},{list(box[1::2])})",
        ),
        square,
        lambda side, _: header(side.folder / "cut.las")[0],
    )
