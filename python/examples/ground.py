"""Loads a classified scan, trains a ground classifier on part of it, and writes a class for every point back.

The scan's own `Classification` gives the labels and is left as it is. The prediction goes to `PredictedClass`: 2 for
ground and 1 for all else, as in LAS. Lengths are in the scan's units, and suit metres or feet.
"""

import argparse
import dataclasses
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from pymongo import MongoClient
from sklearn.ensemble import HistGradientBoostingClassifier

import stipple

Array = npt.NDArray[Any]

GROUND, OTHER = 2, 1
CELL_SIZES = [0.5, 1, 2, 4, 8, 16, 32]
#: Neighbouring points are nearly copies of each other, so whole tiles are held out: a quarter of 8 by 8.
TILES = 8


@dataclasses.dataclass(frozen=True)
class Report:
    held_out: int
    accuracy: float
    #: What always answering with the commoner class would score.
    commoner_share: float


def features(points: Mapping[str, Array]) -> Array:
    """Each point's height among those that share a cell with it, for cells of several sizes, and its echo."""
    x, y, z = points["X"], points["Y"], points["Z"]
    columns = []
    for size in CELL_SIZES:
        across, up = (((own - own.min()) // size).astype(np.int64) for own in (x, y))
        _, cell, counts = np.unique(across * (up.max() + 1) + up, return_inverse=True, return_counts=True)
        lowest, highest = np.full(len(counts), np.inf), np.full(len(counts), -np.inf)
        np.minimum.at(lowest, cell, z)
        np.maximum.at(highest, cell, z)
        columns += [z - lowest[cell], highest[cell] - z, z - (np.bincount(cell, z) / counts)[cell]]
    # A field that the scan lacks comes with every row masked.
    echo = [points[name] for name in ("Intensity", "ReturnNumber", "NumberOfReturns")]
    return np.column_stack(columns + [np.ma.filled(own, 0) for own in echo])


def is_held_out(points: Mapping[str, Array]) -> Array:
    across, up = (((own - own.min()) / (np.ptp(own) + 1e-9) * TILES).astype(int) for own in (points["X"], points["Y"]))
    return np.asarray((across + 2 * up) % 4 == 0)


def main(arguments: Sequence[str] | None = None) -> Report:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", help="a file that `stipple load` reads, whose ground has the class 2")
    parser.add_argument("--into", default="survey.ground", metavar="DB.COLLECTION")
    parser.add_argument("--uri", default="mongodb://127.0.0.1:27017")
    parser.add_argument("--stipple", default="stipple", help="the program that loads the scan")
    options = parser.parse_args(arguments)
    subprocess.run([options.stipple, "load", options.scan, "--into", options.into, "--uri", options.uri], check=True)

    with MongoClient[dict[str, Any]](options.uri) as client:
        database, _, name = options.into.partition(".")
        collection = client[database][name]
        fields = ["_id", "X", "Y", "Z", "Classification", "Intensity", "ReturnNumber", "NumberOfReturns"]
        points = stipple.Query(collection, columns=fields, sort={"_id": 1}).to_numpy()
        is_ground = np.ma.filled(points["Classification"], 0) == GROUND
        if is_ground.all() or not is_ground.any():
            parser.error("the scan needs both ground and other points to learn from")

        inputs, held_out = features(points), is_held_out(points)
        model = HistGradientBoostingClassifier(random_state=0).fit(inputs[~held_out], is_ground[~held_out])
        predicted = model.predict(inputs)

        classes = np.where(predicted, GROUND, OTHER).astype(np.int32)
        written = stipple.update(collection, {"_id": points["_id"], "PredictedClass": classes})

    share = float(is_ground[held_out].mean())
    report = Report(int(held_out.sum()), float((predicted == is_ground)[held_out].mean()), max(share, 1 - share))
    print(f"Accuracy on {report.held_out:,} held-out points: {report.accuracy:.1%}")
    print(f"Always answering with the commoner class would score {report.commoner_share:.1%}")
    print(f"Wrote PredictedClass for {written.matched:,} points")
    return report


if __name__ == "__main__":
    main()
