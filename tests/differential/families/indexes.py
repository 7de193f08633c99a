"""Lookups through multikey and compound indexes, and hints."""

from scenario import Case, find

LINES = [
    find("one tag", {"tags": "tag7"}, batchSize=100_000),
    find("$all of tags", {"tags": {"$all": ["tag7", "tag8"]}}),
    Case("count of tags", {"count": "c", "query": {"tags": {"$in": ["tag1", "tag2", "tag3"]}}}),
    find("compound, sorted", {"owner": 7}, True, sort={"opened": -1}),
    find("hint", {"owner": {"$lt": 20}}, hint={"owner": 1, "opened": -1}, batchSize=100_000),
]
