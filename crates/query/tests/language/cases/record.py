"""Rewrites the answer after each `=>` in the case files with what a real MongoDB says.

    python record.py mongodb://127.0.0.1:27017

It needs pymongo, and overwrites the collection `query.cases`. `../main.rs` describes the notation.
"""

import datetime
import pathlib
import re
import sys

import pymongo
from bson import Int64, MaxKey, MinKey

EPOCH = datetime.datetime(1970, 1, 1)
WORDS = {"null": None, "true": True, "false": False, "MinKey": MinKey(), "MaxKey": MaxKey()}


def parse(text):
    tokens = re.findall(r'"[^"]*"|[\[\]{}]|[^\s,:\[\]{}]+', text)[::-1]

    def until(end):
        while tokens[-1] != end:
            yield
        tokens.pop()

    def value():
        token = tokens.pop()
        if token == "[":
            return [value() for _ in until("]")]
        if token == "{":
            return {tokens.pop().strip('"'): value() for _ in until("}")}
        if token in WORDS:
            return WORDS[token]
        if token[0] == '"':
            return token[1:-1]
        if token[0] == "@":
            return EPOCH + datetime.timedelta(milliseconds=int(token[1:]))
        if token[-1] == "L":
            return Int64(token[:-1])
        return int(token) if re.fullmatch(r"-?\d+", token) else float(token)

    return value()


def show(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {show(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, datetime.datetime):
        return f"@{(value - EPOCH) // datetime.timedelta(milliseconds=1)}"
    if isinstance(value, Int64):
        return f"{int(value)}L"
    return next((word for word, known in WORDS.items() if type(known) is type(value) and known == value), repr(value))


def answer(cases, documents, verb, given):
    if verb in ("update", "upsert"):
        query, update = given if verb == "upsert" else ({}, given)
        cases.delete_many({})
        if verb == "update":
            cases.insert_one(documents[0])
        reply = cases.database.command("update", cases.name, updates=[{"q": query, "u": update, "upsert": verb == "upsert"}])
        if "writeErrors" in reply:
            return f"error {reply['writeErrors'][0]['code']}"
        return show(cases.find_one() if verb == "upsert" or reply["nModified"] else None)
    if verb == "match":
        return show([found["_id"] for found in cases.find(given).sort("_id")])
    if verb == "sort":
        return show([found["_id"] for found in cases.find().sort([*given.items(), ("_id", 1)])])
    if verb == "value":
        return show(next(cases.aggregate([{"$replaceWith": {"v": given}}])))
    if verb == "aggregate":
        return show(list(cases.aggregate(given)))
    reply = cases.database.command({verb: cases.name, **given})
    if verb == "count":
        return show([{"n": reply["n"]}] if reply["n"] else [])
    return show([{"_id": value} for value in reply["values"]] if verb == "distinct" else reply["cursor"]["firstBatch"])


def record(cases, path):
    lines, documents = [], []
    for line in path.read_text().splitlines():
        verb, _, rest = line.split(" =>")[0].partition(" ")
        if verb == "collection":
            cases.drop()
            documents = []
            if rest:
                cases.create_index([(rest, "2d")])
        elif verb == "insert":
            documents.append({"_id": len(documents), **parse(rest)})
            cases.insert_one(documents[-1])
        elif verb not in ("", "#"):
            try:
                line = f"{verb} {rest} => {answer(cases, documents, verb, parse(rest))}"
            except pymongo.errors.OperationFailure as failure:
                line = f"{verb} {rest} => error {failure.code}"
        lines.append(line + "\n")
    path.write_text("".join(lines))


if __name__ == "__main__":
    for file in sorted(pathlib.Path(__file__).parent.glob("*.txt")):
        record(pymongo.MongoClient(sys.argv[1]).query.cases, file)
