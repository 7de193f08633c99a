"""Syncs into a real PostgreSQL with PostGIS, and reads the tables back with psycopg."""

import datetime
import decimal
import json
import math
import random
import shutil
import signal
import subprocess
import time
import uuid

import bson
import pytest

import rig
import scan
from conftest import Sync


@pytest.fixture
def sync(sync_to, postgres):
    return sync_to(postgres.url)


@pytest.fixture
def table(source):
    return source.name


def column_types(postgres, table):
    columns = f"SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{table}'::regclass"
    return dict(postgres.sql(f"{columns} AND attnum > 0"))


def batches(postgres, table):
    if postgres.sql("SELECT to_regclass('stipple_sync')") == [(None,)]:
        return -1
    return postgres.sql(f"SELECT coalesce(max(batches), -1) FROM stipple_sync WHERE target = to_regclass('{table}')")[
        0
    ][0]


def test_a_point_cloud_becomes_a_postgis_table(stipple, source, postgres, sync, table, tmp_path):
    scan.write_scan(tmp_path / "scan.las", 12_000)
    load = ["load", tmp_path / "scan.las", "--crs", scan.CRS, "--into", source.full_name, "--uri", stipple.uri]
    subprocess.run([rig.STIPPLE, *load], check=True, capture_output=True)
    assert "12,000 copied" in sync.once()
    types = column_types(postgres, table)
    assert (types["_id"], types["Z"], types["Loc"]) == ("text", "double precision", "geometry(Point,4326)")

    source.update_many({"Classification": 3}, {"$set": {"Classification": 6}})
    source.delete_many({"Classification": 4})
    assert " 0 copied" in sync.once()
    rows = postgres.sql(f'SELECT _id, "Z", "Classification", ARRAY[ST_X("Loc"), ST_Y("Loc")] FROM {table} ORDER BY 1')
    assert rows == sorted((str(it["_id"]), it["Z"], it["Classification"], it["Loc"]) for it in source.find())
    assert f"Documents compared: {len(rows):,};" in sync.verifies() and len(rows) > 8000


def test_each_type_reads_back(source, postgres, sync, table):
    moment = datetime.datetime(1969, 7, 20, 20, 17, 40, 123_000, datetime.UTC)
    plain = {"whole": -(2**63), "real": 0.1, "yes": True, "text": "é'\"\\\n", "when": moment, "bytes": b"\0\xff"}
    plain |= {"uuid": uuid.UUID(int=7), "list": [1, {"a": None}], 'odd "name"; --': 1}
    source.insert_many([{"_id": 1, **plain, "xmin": 5, "a.b": 6}, {"_id": 2, "whole": None}])
    sync.once()
    source.insert_one({"_id": 3, "late": {"id": bson.ObjectId("01" * 12)}})
    sync.once()
    assert list(column_types(postgres, table)) == ["_id", *plain, "_rest"]
    assert postgres.sql(f"SELECT * FROM {table} ORDER BY 1") == [
        (1, *plain.values(), {"xmin": 5, "a.b": 6}),
        (2, *[None] * 10),
        (3, *[None] * 9, {"late": {"id": {"$oid": "01" * 12}}}),
    ]
    sync.verifies()


def test_numbers_are_exact(source, postgres, sync, table):
    chance = random.Random(1)
    digits = [f"{chance.randint(-(10 ** chance.randrange(34)), 10**9)}E{chance.randint(-45, 9)}" for _ in range(300)]
    digits += ["0", "-0.00", "1E+6000", "1E-6000", "Infinity", "-Infinity"]
    numbers = [*map(bson.Decimal128, digits), 2**63 - 1, 0.1, 5e-324, -math.inf]
    source.insert_many({"_id": place, "n": number} for place, number in enumerate(numbers))
    sync.once()
    expected = [(decimal.Decimal(str(number)),) for number in numbers]
    assert postgres.sql(f"SELECT n FROM {table} ORDER BY _id") == expected


def test_geojson_reads_back_through_postgis(source, postgres, sync, table):
    ring, hole = [[0, 0], [9, 0], [9, 9.5], [0, 0]], [[5, 1], [6, 1], [6, 2], [5, 1]]
    kinds = {"Point": [1.5, 2], "LineString": ring[:2], "Polygon": [ring, hole], "MultiPoint": hole}
    kinds |= {"MultiLineString": [ring, hole], "MultiPolygon": [[ring], [hole]]}
    shapes = [{"type": kind, "coordinates": coordinates} for kind, coordinates in kinds.items()]
    shapes.append({"type": "GeometryCollection", "geometries": shapes[:3]})
    source.insert_many({"_id": n, "shape": shape, "top": [n, 2, 3]} for n, shape in enumerate(shapes))
    sync.once("--fields", "shape,top:point")
    rows = postgres.sql(f"SELECT ST_AsGeoJSON(shape), ST_AsEWKT(top) FROM {table} ORDER BY _id")
    assert [(json.loads(shape), top) for shape, top in rows] == [
        (shape, f"SRID=4326;POINT({n} 2 3)") for n, shape in enumerate(shapes)
    ]


def test_ids_of_every_type_are_copied(source, postgres, sync, table):
    others = [bson.MinKey(), None, math.nan, -math.inf, "", "7", {"a": 1}, b"7", bson.ObjectId(), False, bson.MaxKey()]
    source.insert_many({"_id": id, "n": n} for n, id in enumerate([*range(1500), *others]))
    sync.once()
    assert postgres.sql(f"SELECT n FROM {table} ORDER BY n") == [(n,) for n in range(1500 + len(others))]
    source.delete_many({"n": {"$gt": 7}})
    sync.once()
    assert postgres.sql(f"SELECT _id FROM {table} ORDER BY n") == [(n,) for n in range(8)]


def test_documents_enter_and_leave_a_filter(source, postgres, sync, table):
    source.insert_many({"_id": n, "X": n, "Y": 0, "kind": "tree", "size": {"tall": n}} for n in range(6))
    options = ["--filter", '{"kind": "tree"}', "--rectangle", "0,0,3,1", "--fields", "height=size.tall:real"]
    with sync.following(*options) as following:
        rig.until(lambda: batches(postgres, table) > 0)
        source.update_one({"_id": 0}, {"$set": {"kind": "stump"}})
        source.update_one({"_id": 1}, {"$set": {"X": 9}})
        source.update_one({"_id": 2}, {"$unset": {"size": 1}})
        source.update_one({"_id": 5}, {"$set": {"X": 1}})
        source.insert_many([{"_id": 6, "X": 1, "Y": 0}, {"_id": 7, "X": 1, "Y": 0, "kind": "tree", "size": 1}])
        rig.until(lambda: postgres.sql(f"SELECT * FROM {table} ORDER BY 1") == [(2, None), (3, 3), (5, 5), (7, None)])
        assert ", lag " in following.prints("Following: 4 copied")
        following.stop()
    assert "compared: 4;" in sync.verifies()

    assert "another filter" in sync.fails(*options[2:])
    assert "other fields, _id,height=size.tall:real" in sync.fails(*options[:4])
    assert "8 copied" in sync.once("--start-over", "--fields", "kind")
    assert postgres.sql(f"SELECT count(*), count(kind), count(height) FROM {table}") == [(8, 7, 0)]


def test_random_kills_leave_a_table_that_verifies(source, postgres, sync, table, churn):
    options, chance = ["--filter", '{"v": {"$not": {"$mod": [4, 0]}}}'], random.Random(2)
    with churn(seed=2):
        # The first kills come soon, and so within the first copy.
        for kills in range(12):
            before = batches(postgres, table)
            with sync.following(*options):
                rig.until(lambda: batches(postgres, table) > before)  # noqa: B023
                time.sleep(chance.uniform(0, 0.02 * kills))
    sync.once(*options)
    expected = sorted((it["_id"], it["site"], it["v"]) for it in source.find() if it["v"] % 4)
    assert sorted(postgres.sql(f"SELECT _id, site, v FROM {table}")) == expected
    sync.verifies()


def test_the_first_copy_goes_on_where_it_stopped(source, postgres, sync, table):
    source.insert_many({"_id": n, "n": "bad" if n == 2000 else n} for n in range(3000))
    assert "_id 2000" in sync.fails("--fields", "n:integer")
    [(copied,)] = postgres.sql(f"SELECT count(*) FROM {table}")
    assert "not finished" in sync.run("verify", *sync.ends, succeeds=False).stderr and 0 < copied <= 2000
    source.update_many({"_id": {"$in": [0, 2000]}}, {"$set": {"n": -1}})
    source.delete_many({"_id": {"$in": [1, 2999]}})
    assert f" {2999 - copied:,} copied, 1 written" in sync.once("--fields", "n:integer")
    expected = [(it["_id"], it["n"]) for it in source.find().sort("_id")]
    assert postgres.sql(f"SELECT * FROM {table} ORDER BY 1") == expected


def test_a_change_applies_once_through_kills(source, postgres, sync, table):
    source.insert_one({"_id": -1, "n": 0})
    sync.once()
    postgres.sql(f"""
        CREATE TABLE applied (id bigint);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO applied VALUES (NEW._id); PERFORM pg_sleep(0.001); RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT OR UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION note()
    """)
    chance = random.Random(3)
    for first in range(0, 400, 50):
        source.insert_many({"_id": n, "n": n} for n in range(first, first + 50))
        with sync.following():
            time.sleep(chance.uniform(0.02, 0.3))
    sync.once()
    assert postgres.sql("SELECT id FROM applied ORDER BY 1") == [(n,) for n in range(400)]


def test_a_second_sync_is_refused(source, postgres, sync, table):
    source.insert_one({"_id": 1})
    with sync.following():
        rig.until(lambda: batches(postgres, table) > 0)
        assert "another sync is writing" in sync.fails("--start-over")
        source.insert_one({"_id": 2})
        rig.until(lambda: postgres.sql(f"SELECT count(*) FROM {table}") == [(2,)])


def test_a_target_that_is_down_is_waited_for(source, postgres, sync, table):
    source.insert_one({"_id": 1})
    with sync.following() as following:
        rig.until(lambda: batches(postgres, table) > 0)
        postgres.stop(signal.SIGQUIT)
        try:
            source.insert_one({"_id": 2})
            assert ", lag " in following.prints("Waiting: 1 copied")
            assert "gave up" in sync.fails("--give-up-seconds", "0")
        finally:
            postgres.start()
        rig.until(lambda: postgres.sql(f"SELECT count(*) FROM {table}") == [(2,)])


def test_a_target_that_is_silent_counts_as_away(source, postgres, sync, table):
    source.insert_one({"_id": 1})
    sync.once()
    source.insert_one({"_id": 2})
    with postgres.connection.transaction():
        postgres.sql(f"LOCK TABLE {table}")
        assert "no answer within 3 s" in sync.fails("--give-up-seconds", "1")
    sync.once()
    assert postgres.sql(f"SELECT count(*) FROM {table}") == [(2,)]


def test_a_source_that_is_down_is_waited_for(postgres):
    with rig.running(rig.Stipple) as server:
        source = server.client.town.restarted
        source.insert_one({"_id": 1})
        with Sync(server.uri, source, postgres.url).following() as following:
            rig.until(lambda: batches(postgres, "restarted") > 0)
            server.stop(signal.SIGKILL)
            following.prints("trying again")
            server.start()
            source.update_one({"_id": 2}, {"$set": {"a": 1}}, upsert=True)
            rig.until(lambda: postgres.sql("SELECT count(*) FROM restarted") == [(2,)])


def test_a_misfit_stops_it_until_either_side_is_corrected(source, postgres, sync, table):
    source.insert_one({"_id": 1, "n": 1})
    sync.once()
    source.insert_many([{"_id": 2, "n": "two"}, {"_id": 3, "n": 3}])
    assert 'document with _id 2: field n: the string "two" does not fit bigint' in sync.fails()
    assert sync.differences() == [
        '_id 2: field n: the string "two" does not fit bigint',
        "_id 3: missing from the target",
    ]
    source.update_one({"_id": 2}, {"$set": {"n": 2}})
    source.insert_one({"_id": 4, "n": 4.5})
    assert "_id 4: field n: the double 4.5 does not fit bigint" in sync.fails()
    postgres.sql(f"ALTER TABLE {table} ALTER n TYPE float8")
    sync.once()
    assert postgres.sql(f"SELECT n FROM {table} ORDER BY _id") == [(1,), (2,), (3,), (4.5,)]


@pytest.mark.parametrize(
    "kind, fits, misfits",
    [
        ("numeric(5,2)", [0, -999.99, 0.01, bson.Decimal128("1.2300")], [1.239, 1000, 0.001, math.inf]),
        ("numeric(2,-2)", [9900, 0.0], [150, 10_000]),
        ("varchar(3)", ["ééé", ""], ["ab  ", "abcd", bson.ObjectId()]),
        ("timestamptz(1)", [bson.DatetimeMS(-100)], [bson.DatetimeMS(-110), bson.DatetimeMS(1)]),
    ],
)
def test_a_narrow_column_never_rounds_or_trims(source, postgres, sync, table, kind, fits, misfits):
    postgres.sql(f"CREATE TABLE {table} (_id bigint PRIMARY KEY, v {kind})")
    source.insert_many({"_id": n, "v": value} for n, value in enumerate(fits))
    assert f"{len(fits)} copied" in sync.once()
    source.insert_many({"_id": 10 + n, "v": value} for n, value in enumerate(misfits))
    assert "_id 10: field v" in sync.fails()
    assert [line.endswith(f"does not fit {kind}") for line in sync.differences()] == [True] * len(misfits)


def test_other_members_of_geojson_are_kept(source, postgres, sync, table):
    point = {"type": "Point", "coordinates": [1, 2]}
    named = point | {"name": "well"}
    shapes = [point, named, {"type": "GeometryCollection", "geometries": [named]}]
    source.insert_many({"_id": n, "at": shape} for n, shape in enumerate(shapes))
    sync.once()
    rows = postgres.sql(f"SELECT ST_NPoints(at), _rest FROM {table} ORDER BY _id")
    assert rows == [(1, None), (1, {"at": shapes[1]}), (1, {"at": shapes[2]})]


def test_an_empty_collection_takes_later_ids_as_text(source, postgres, sync, table):
    options, made = ["--fields", "_id:text"], bson.ObjectId("ab" * 12)
    sync.once(*options)
    source.insert_many([{"_id": made}, {"_id": "name"}])
    sync.once(*options)
    for id, cause in [(str(made), "a column of ObjectIds"), ("x" * 3000, "at most 2600 bytes")]:
        source.insert_one({"_id": id})
        assert cause in sync.fails(*options)
        source.delete_one({"_id": id})
    sync.once(*options)
    assert postgres.sql(f"SELECT _id FROM {table} ORDER BY 1") == [(str(made),), ("name",)]


@pytest.mark.parametrize("id, goes_on", [(1, True), (bson.ObjectId("ab" * 12), False)], ids=["whole", "made"])
def test_altering_the_id_never_strands_a_row(source, postgres, sync, table, id, goes_on):
    source.insert_one({"_id": id})
    sync.once()
    source.insert_one({"_id": True})
    source.delete_one({"_id": id})
    postgres.sql(f"ALTER TABLE {table} ALTER _id TYPE jsonb USING to_jsonb(_id)")
    if not goes_on:
        assert "was text when it was filled" in sync.fails()
    sync.once(*([] if goes_on else ["--start-over"]))
    assert postgres.sql(f"SELECT _id FROM {table}") == [(True,)]


def test_verify_names_ids_that_share_a_row(source, sync):
    source.insert_one({"_id": {"a": 1, "b": 2}})
    sync.once()
    source.insert_one({"_id": {"b": 2, "a": 1}})
    sync.once()
    [line] = sync.differences()
    assert line.startswith('_id {"a": 1, "b": 2}: 2 documents of the source have this key')


def test_a_table_may_be_called_excluded_and_a_mistyped_field_is_told(source, postgres, sync):
    source.insert_one({"_id": 1, "n": 1})
    options = ["--table", "excluded", "--fields", "m = n, heigth"]
    assert "has a value for heigth" in sync.once(*options)
    source.update_one({}, {"$inc": {"n": 1}})
    sync.once(*options)
    assert postgres.sql("SELECT * FROM excluded") == [(1, 2, None)]


def test_a_dropped_source_is_an_error(source, postgres, sync, table):
    source.insert_one({"_id": 1})
    with sync.following() as following:
        rig.until(lambda: batches(postgres, table) > 0)
        source.drop()
        following.fails("was dropped")
    assert "there is no collection" in sync.fails("--start-over")
    source.insert_one({"_id": 2})
    assert "a copy of another" in sync.fails()
    assert postgres.sql(f"SELECT _id FROM {table}") == [(1,)]
    sync.once("--start-over")
    assert postgres.sql(f"SELECT _id FROM {table}") == [(2,)]


def test_lost_history_is_an_error(source, postgres, sync, table):
    with source.database.elsewhere.watch() as stream:
        too_old = stream.resume_token
    source.insert_one({"_id": 1})
    sync.once()
    where = f"WHERE target = '{table}'::regclass"
    state = bson.decode(postgres.sql(f"SELECT state FROM stipple_sync {where}")[0][0]) | {"token": too_old}
    postgres.connection.execute(f"UPDATE stipple_sync SET state = %s {where}", [bson.encode(state)])
    assert "no longer has the changes" in sync.fails()
    assert "1 copied" in sync.once("--start-over")


def test_an_update_too_large_for_a_full_event_arrives(source, postgres, sync, table):
    source.insert_one({"_id": 1, "text": ""})
    sync.once()
    source.update_one({}, {"$set": {"text": "x" * 9_000_000}})
    sync.once()
    assert postgres.sql(f"SELECT length(text) FROM {table}") == [(9_000_000,)]


def test_sharding_the_source_later_is_an_error(stipple, source, sync):
    source.insert_one({"_id": 1, "site": 1})
    sync.once()
    stipple.client.admin.command("shardCollection", source.full_name, key={"site": 1})
    assert "has been sharded" in sync.fails()


def test_verify_names_each_difference(source, postgres, sync, table):
    source.insert_many({"_id": n, "name": f"n{n}", "Loc": [n, 1], "tags": {"a": 1, "b": 2}} for n in range(5))
    assert "no sync has filled" in sync.run("verify", *sync.ends, succeeds=False).stderr
    sync.once()
    postgres.sql(f"""
        DELETE FROM {table} WHERE _id = 0;
        UPDATE {table} SET name = NULL, "Loc" = 'SRID=4326;POINT(1 1.0000001)' WHERE _id = 1;
        UPDATE {table} SET tags = tags || '{{"b": 3}}' WHERE _id = 2;
        INSERT INTO {table} (_id) VALUES (9)
    """)
    assert sync.differences() == [
        "_id 0: missing from the target",
        "_id 1: field Loc: the source has SRID=4326;POINT(1 1), the target has SRID=4326;POINT(1 1.0000001)",
        "_id 1: field name: the source has n1, the target has nothing",
        "_id 2: field tags.b: the source has 2, the target has 3",
        "_id 9: only in the target",
    ]
    postgres.sql(f"DROP TABLE {table}")
    assert "5 copied" in sync.once()
    sync.verifies()


def test_a_table_of_the_user_is_filled_only_when_empty(source, postgres, sync):
    source.insert_one({"_id": "a", "n": 1})
    postgres.sql("""
        CREATE SCHEMA "Own";
        CREATE TABLE "Own"."a b" (note text DEFAULT 'kept', n smallint, _id varchar(9) PRIMARY KEY);
        INSERT INTO "Own"."a b" (_id) VALUES ('mine')
    """)
    options = ["--table", "Own.a b", "--fields", "n"]
    assert "rows that no sync wrote" in sync.fails(*options, "--start-over")
    assert postgres.sql('DELETE FROM "Own"."a b" RETURNING _id') == [("mine",)]
    sync.once(*options)
    postgres.sql("""UPDATE "Own"."a b" SET note = 'edited'""")
    source.update_one({}, {"$inc": {"n": 1}})
    sync.once(*options)
    assert postgres.sql('SELECT * FROM "Own"."a b"') == [("edited", 2, "a")]
    sync.verifies(*options[:2])


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--thin", "5"], "--thin"),
        (["--topic", "t"], "not --topic"),
        (["--filter", '{"$sampleRate": 0.5}'], "cannot use this filter"),
        (["--filter", '{"$expr": {"$lt": ["$t", "$$NOW"]}}'], "cannot use this filter"),
        (["--filter", '{"Loc": {"$near": [0, 0]}}'], "cannot use this filter"),
        (["--fields", "_id:real"], "cannot write the type real to the column _id"),
        (["--fields", "n" * 64], "1 to 63 bytes"),
        (["--table", "stipple_sync"], "reserved"),
    ],
)
def test_bad_options_are_refused(postgres, sync, table, options, cause):
    assert cause in sync.fails(*options)
    assert postgres.sql(f"SELECT to_regclass('{table}')") == [(None,)]


def test_a_login_over_tls_checks_the_certificate(source, postgres, sync_to, table, monkeypatch):
    certificate, key = postgres.folder / "data/server.crt", postgres.folder / "data/server.key"
    request = ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    shutil.chown(key, postgres.folder.owner())
    for statement in ["ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"]:
        postgres.sql(statement)
    postgres.sql("CREATE USER gis PASSWORD 'right-secret'; CREATE SCHEMA gis AUTHORIZATION gis")
    rig.until(lambda: postgres.sql("SHOW ssl") == [("on",)])
    source.insert_one({"_id": 1})

    url, trust = f"postgresql://gis@127.0.0.1:{postgres.port}/postgres?sslmode=require", ["--ca-file", certificate]
    monkeypatch.setenv("PGPASSWORD", "right-secret")
    assert "UnknownIssuer" in sync_to(url).fails()
    refusal = sync_to(url.replace("gis@", "gis:wrong-secret@")).fails(*trust)
    assert "password authentication failed" in refusal and "secret" not in refusal
    sync_to(url).once(*trust)
    assert postgres.sql(f"SELECT _id FROM gis.{table}") == [(1,)]
