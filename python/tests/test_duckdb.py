"""SQL over a collection, against the same SQL over a table of DuckDB's own that holds the same values."""

import random

import duckdb
import pyarrow as pa
import pytest

import stipple.duckdb
from samples import by_id, documents, plain
from stipple import Query, insert

DOUBLES = ["0", "-0.0::DOUBLE", "0.5", "3", "'nan'::DOUBLE", "-2.5", "'inf'::DOUBLE", "'-inf'::DOUBLE", "NULL"]
WORDS = ["''", "'a'", "'A'", "'é'", "'😀'", "'$x'", "chr(65535)"]
CONSTANTS = {
    "i": ["-3", "0", "2", "1.5", "NULL"],
    "big": ["1", "9007199254740992", "9007199254740993", "9223372036854775807"],
    "x": DOUBLES,
    "nested.x": DOUBLES,
    "flag": ["true", "false"],
    "word": WORDS,
    "nested.word": WORDS,
    "time": [f"TIMESTAMPTZ '{own}+00'" for own in ["1970-01-01 00:00:00.001", "1969-12-31 23:59:59.9985"]],
    'ref."$oid"': [f"'{own}'" for own in ["0" * 24, "f" * 24, "F" * 24, "01"]],
    "blob": ["''::BLOB"],
    "pair[1]": ["0"],
}


@pytest.fixture(scope="module")
def sql(sharded):
    stored, connection = sharded(), duckdb.connect()
    stored.insert_many(documents(400))
    stipple.duckdb.register(connection, "remote", stored)
    connection.execute("CREATE TABLE own AS FROM remote")
    assert by_id(pa.table(connection.sql("FROM own")).to_pylist()) == by_id(stored.find())
    return connection


def condition(rng, depth):
    column = rng.choice(list(CONSTANTS))
    first, second = rng.choices(CONSTANTS[column], k=2)
    match rng.randrange(9 if depth else 6):
        case 0 | 1 | 2:
            return f"{column} {rng.choice(['=', '<>', '<', '<=', '>', '>=', 'IS DISTINCT FROM'])} {first}"
        case 3:
            return f"{rng.choice([column, 'tags', 'nested'])} IS {rng.choice(['', 'NOT'])} NULL"
        case 4:
            return f"{column} {rng.choice(['', 'NOT'])} IN ({first}, {second})"
        case 5:
            return f"{column} {rng.choice(['', 'NOT'])} BETWEEN {first} AND {second}"
        case 6:
            return f"NOT ({condition(rng, depth - 1)})"
    return f"({condition(rng, depth - 1)}) {rng.choice(['AND', 'OR'])} ({condition(rng, depth - 1)})"


def test_conditions_mean_what_they_do_in_sql(sql, reads):
    rng, pushed = random.Random(1), 0
    comparisons = [f"x {operator} {own}" for operator in ["=", "<>", "<", "<=", ">", ">="] for own in DOUBLES[::2]]
    for where in [*comparisons, "x > 0 AND x <= 'inf'::DOUBLE", *(condition(rng, 2) for _ in range(180))]:
        reads.clear()
        found, expected = (sql.sql(f"SELECT _id FROM {own} WHERE {where}").fetchall() for own in ("remote", "own"))
        assert sorted(found) == sorted(expected), where
        pushed += 0 < len(found) == reads.rows < 400
    assert pushed > 70


@pytest.mark.parametrize(
    ("where", "fields"),
    [
        ("x > 0.25", {"x"}),
        ("x BETWEEN 0 AND 3 AND word IN ('a', 'é')", {"x", "word"}),
        ("nested.x IS NULL OR flag <> true", {"nested", "flag"}),
        ("time < TIMESTAMPTZ '1970-01-01 00:00:00.0005+00'", {"time"}),
        (f"ref.\"$oid\" = '{'f' * 24}'", {"ref"}),
    ],
)
def test_only_the_rows_and_columns_that_are_needed_leave_the_server(sql, reads, where, fields):
    expected = sql.sql(f"SELECT count(*), sum(i) FROM own WHERE {where}").fetchall()
    reads.clear()
    assert sql.sql(f"SELECT count(*), sum(i) FROM remote WHERE {where}").fetchall() == expected
    assert 0 < reads.rows == expected[0][0] < 400 and reads.fields == {"i", *fields}


def test_a_range_of_doubles_is_a_plain_range_for_indexes_and_shard_keys(sql, reads):
    reads.clear()
    sql.sql("SELECT i FROM remote WHERE x > 0 AND x < 3").fetchall()
    terms = reads.pipelines[0][0]["$match"]["$and"]
    assert len(terms) == 2 and dict(terms[0]["x"]) | dict(terms[1]["x"]) == {"$gt": 0, "$lt": 3}


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM {0}",
        "SELECT word, count(x), max(x) FROM {0} GROUP BY ALL ORDER BY ALL",
        "SELECT a._id, b._id FROM {0} a JOIN {0} b ON a.i = b.i AND a.ref = b.ref WHERE b.x > 0 ORDER BY ALL",
        "SELECT x, _id FROM {0} ORDER BY x DESC NULLS LAST, _id LIMIT 50",
    ],
)
def test_statements_agree(sql, statement):
    found, expected = (sql.sql(statement.format(own)).fetchall() for own in ("remote", "own"))
    assert plain(found) == plain(expected) and found


def test_results_go_back_by_their_object_ids(collection):
    insert(collection, {"Z": [1.0, 5.0, 9.0]})
    connection = duckdb.connect()
    stipple.duckdb.register(connection, "high", Query(collection, [{"$sort": {"Z": -1}}, {"$limit": 2}]))
    # The condition must not go ahead of the limit.
    stipple.update(collection, connection.sql("SELECT _id, Z - 1 AS Height FROM high WHERE Z < 9"))
    assert [own.get("Height") for own in collection.find(sort=[("Z", 1)])] == [None, 4.0, None]


def test_odd_names_stay_names(collection):
    collection.insert_many([{"a": {"b": 2}, "a.b": 1, "A": 5, "$c": 1}, {"a": {"b": 1}, "a.b": 2, "A": 6, "$c": 2}])
    connection = duckdb.connect()
    stipple.duckdb.register(connection, "odd", collection)
    assert connection.sql('SELECT a.b FROM odd WHERE "a.b" = 1 AND "$c" = 1').fetchall() == [(2,)]
    assert connection.sql("SELECT a.b FROM odd WHERE A_1 = 6").fetchall() == [(1,)]


def test_a_row_that_no_longer_fits_fails_the_statement(collection):
    connection = duckdb.connect()
    with pytest.raises(ValueError, match="give it a schema"):
        stipple.duckdb.register(connection, "late", collection)
    stipple.duckdb.register(connection, "late", Query(collection, schema=pa.schema({"n": pa.int32()})))
    collection.insert_one({"n": [7]})
    with pytest.raises(Exception, match="the field 'n' holds list"):
        connection.sql("SELECT count(*) FROM late WHERE n = 7").fetchall()
