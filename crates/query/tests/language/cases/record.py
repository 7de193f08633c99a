"""Rewrites the answer after each `=>` in the case files with what a real MongoDB says.

    python record.py mongodb://127.0.0.1:27017 filters.txt

It needs pymongo, and overwrites the collection `query.cases`, or that of the database in the address.
`../main.rs` describes the notation.
"""

import json
import pathlib
import re
import sys

import pymongo
from bson import DatetimeMS, Decimal128, Int64, MaxKey, MinKey, json_util

WORDS = {"null": None, "true": True, "false": False, "MinKey": MinKey(), "MaxKey": MaxKey()}


def parse(text):
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|`[^`]*`|[\[\]{}]|[^\s,:\[\]{}]+', text)[::-1]

    def until(end):
        while tokens[-1] != end:
            yield
        tokens.pop()

    def value():
        token = tokens.pop()
        if token == "[":
            return [value() for _ in until("]")]
        if token == "{":
            return {name(tokens.pop()): value() for _ in until("}")}
        if token in WORDS:
            return WORDS[token]
        if token[0] == '"':
            return json.loads(token)
        if token[0] == "`":
            return json_util.loads(token[1:-1])
        if token[-1] == "D":
            return Decimal128(token[:-1])
        if token[0] == "@":
            return DatetimeMS(int(token[1:]))
        if token[-1] == "L":
            return Int64(token[:-1])
        return int(token) if re.fullmatch(r"-?\d+", token) else float(token)

    return value()


def name(token):
    return json.loads(token) if token[0] == '"' else token


def show_name(text):
    return text if re.fullmatch(r"[\w$.]+", text) else show(text)


def show(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{show_name(field)}: {show(inner)}" for field, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    if type(value) is str:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, DatetimeMS):
        return f"@{int(value)}"
    if isinstance(value, Decimal128):
        return f"{value}D"
    if isinstance(value, Int64):
        return f"{int(value)}L"
    if type(value) in (int, float):
        return repr(value)
    extended = f"`{json_util.dumps(value, json_options=json_util.CANONICAL_JSON_OPTIONS)}`"
    return next((word for word, known in WORDS.items() if type(known) is type(value) and known == value), extended)


def answer(cases, documents, verb, given):
    if verb == "explain":
        cases.drop()
        cases.database.create_collection(cases.name, validator=given)
        reply = cases.database.command("insert", cases.name, documents=documents[:1])
        return show(reply["writeErrors"][0]["errInfo"]["details"])
    if verb in ("update", "modify", "upsert"):
        query, update, *array_filters = ({}, given) if verb == "update" else given
        cases.delete_many({})
        if verb != "upsert":
            cases.insert_one(documents[0])
        statement = {"q": query, "u": update, "upsert": verb == "upsert", "arrayFilters": (array_filters or [[]])[0]}
        reply = cases.database.command("update", cases.name, updates=[statement])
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
                cases.create_index(list(parse(rest).items()) if rest[0] == "{" else [(rest, "2d")])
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
    client = pymongo.MongoClient(sys.argv[1], datetime_conversion="DATETIME_MS")
    for file in sys.argv[2:]:
        record(client.get_default_database("query").cases, pathlib.Path(file))
