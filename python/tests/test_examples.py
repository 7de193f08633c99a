"""Runs the examples of docs/python.md, and the ground classifier on a generated scan."""

import re

import numpy as np
from threadpoolctl import threadpool_limits

import ground
from conftest import PACKAGE, STIPPLE
from stipple import Query


def test_the_examples_of_the_manual_run(uri, client, spark):
    page, written = (PACKAGE.parent / "docs" / "python.md").read_text(), "mongodb://127.0.0.1:27017"
    blocks, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    # The examples must reach no server but the test's own.
    assert f'uri = "{written}"' in blocks[0] and "".join(blocks).count("mongodb://") == 1
    for block in blocks:
        exec(block.replace(written, uri), names)
    names["client"].close()
    points = Query(client.survey.points, columns=["Z", "Class", "Height", "Feet"]).to_numpy()
    assert len(points["Z"]) == 5000 and np.array_equal(points["Class"] == 2, points["Z"] < 1)
    assert np.ma.count(points["Height"]) > 0 and np.ma.count(points["Feet"]) > 0
    assert np.ma.allclose(points["Feet"] * 0.3048, points["Z"])


def test_the_classifier_finds_the_ground_and_writes_its_classes_back(uri, client, tmp_path):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(0, 80, (2, 8000))
    is_roof, is_tree = (x % 27 < 9) & (y % 27 < 9), rng.random(8000) < 0.3
    above = np.where(is_roof, 6, np.where(is_tree, rng.uniform(0.5, 12, 8000), rng.normal(0, 0.02, 8000)))
    classes = np.where(is_roof, 6, np.where(is_tree, 5, 2))
    scan = tmp_path / "scan.csv"
    table = np.column_stack([x, y, 100 + 0.1 * x + np.sin(y / 15) + above, classes])
    np.savetxt(scan, table, ["%.2f", "%.2f", "%.2f", "%d"], ",", header="x,y,z,classification", comments="")

    # Its threads spin while they wait, which is very slow on a busy machine.
    with threadpool_limits(1):
        report = ground.main([str(scan), "--into", "ground.points", "--uri", uri, "--stipple", STIPPLE])
    assert report.accuracy > 0.95 > 0.7 > report.commoner_share and 1000 < report.held_out < 4000
    found = Query(client.ground.points, columns=["Classification", "PredictedClass"]).to_numpy()
    assert np.array_equal(np.bincount(found["Classification"]), np.bincount(classes))
    assert np.mean((found["PredictedClass"] == 2) == (found["Classification"] == 2)) > 0.95
