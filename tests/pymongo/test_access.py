"""Users and roles beside `mongod --auth`: the same commands must get the same answers and the same refusals."""

import base64
import contextlib
import hashlib
import hmac
import os
import pathlib
import subprocess
import time

import pytest
from bson import json_util

import pymongo
from servers import STIPPLE, free_port, is_free

PASSWORD = "correct-horse"
UNAUTHORIZED, COMMAND_NOT_FOUND = 13, 59
WALK = pathlib.Path(__file__).parent.parent / "cluster/access/walk.txt"
OF_ONE_DATABASE = ["read", "readWrite", "dbAdmin", "userAdmin", "dbOwner"]
OF_ALL = [f"{role}AnyDatabase" for role in OF_ONE_DATABASE[:4]]
OF_ALL += ["clusterMonitor", "clusterManager", "hostManager", "clusterAdmin", "root"]

# The lines of the walk that hold one of these are differences that docs/security.md lists, or are Stipple's own.
DIFFERENCES = ["buildInfo", "whatsmyuri", "logout", "viewOn", "'profile'", "$versions"]
INCIDENTAL = {"userId", "errmsg", "codeName", "operationTime", "$clusterTime"}


def credential():
    salt = os.urandom(28)
    salted = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), salt, 4096)
    client, server = (hmac.digest(salted, name, "sha256") for name in [b"Client Key", b"Server Key"])
    parts = (base64.b64encode(part).decode() for part in [salt, hashlib.sha256(client).digest(), server])
    return "SCRAM-SHA-256$4096:{}${}:{}".format(*parts)


@contextlib.contextmanager
def listening(words, port):
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    try:
        while is_free(port):
            assert process.poll() is None, "the server did not start"
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


def connect(port, user=None, password=PASSWORD, database="admin"):
    login = {"username": user, "password": password, "authSource": database} if user else {}
    return pymongo.MongoClient("127.0.0.1", port, **login)


def run(client, database, command):
    return client[database].command(command, check=False)


@pytest.fixture
def ports(tmp_path):
    """Of Stipple and of MongoDB, each with the user `first`."""
    ours = free_port()
    theirs = ours + 1
    (tmp_path / "cluster.toml").write_text(
        f"name = 'access'\nlogins = true\nfirst_administrator = {{ name = 'first', credential = '{credential()}' }}\n"
        f"[[node]]\nid = 1\nname = 'n1'\naddress = '127.0.0.1'\nclient_port = {ours}\n"
        "roles = ['router', 'config', 'shard1', 'shard2']"
    )
    (tmp_path / "mongod").mkdir()
    mongod = [f"{os.environ['MONGODB_BIN']}/mongod", "--auth", "--nounixsocket", "--bind_ip", "127.0.0.1"]
    mongod += ["--dbpath", tmp_path / "mongod", "--port", str(theirs)]
    with listening([STIPPLE, "node", tmp_path, "n1"], ours), listening(mongod, theirs):
        with connect(theirs) as client:
            client.admin.command("createUser", "first", pwd=PASSWORD, roles=["root"])
        yield ours, theirs


def parse(text):
    return json_util.loads(text.replace("'", '"'))


def walk(port):
    """The error code of each line for each role."""
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(connect(port, "first"))
        clients = {"stranger": stack.enter_context(connect(port))}
        for role in ["idle", *OF_ONE_DATABASE, *OF_ALL]:
            roles = [{"role": role, "db": "admin" if role in OF_ALL else "data"}] * (role != "idle")
            first.admin.command("createUser", role, pwd=PASSWORD, roles=roles, mechanisms=["SCRAM-SHA-256"])
            clients[role] = stack.enter_context(connect(port, role))
        for name in ["points", "spare"]:
            first.data[name].insert_one({})
        first.data.command("create", "view", viewOn="points")
        first.data.command("createUser", "spare", pwd=PASSWORD, roles=[])
        first.data.command("createRole", "spare", privileges=[], roles=[])
        codes = {}
        for line in WALK.read_text().splitlines():
            if not line or line.startswith("#") or any(difference in line for difference in DIFFERENCES):
                continue
            _, database, command, *rest = line.split(" | ")
            for role, client in clients.items():
                reply = run(client, database, parse(command))
                codes[command, role] = reply.get("code")
                for undo in rest if reply["ok"] else []:
                    if not undo.isdigit():
                        run(first, database, parse(undo))
        return codes


def test_the_same_roles_are_refused(ports):
    ours, theirs = map(walk, ports)
    shared = [case for case in ours if theirs[case[0], "root"] != COMMAND_NOT_FOUND]
    assert len(shared) > 1000
    differing = {}
    for case in shared:
        if (ours[case] == UNAUTHORIZED) != (theirs[case] == UNAUTHORIZED):
            differing.setdefault(case[0], []).append(f"{case[1]}: {ours[case]}, not {theirs[case]}")
    assert not differing, "\n".join(map(str, differing.items()))


def on(collection, *actions):
    return {"resource": {"db": "data", "collection": collection}, "actions": list(actions)}


NEW_USER = {"pwd": "a", "roles": [], "mechanisms": ["SCRAM-SHA-256"]}
SCRIPT = [
    {"createRole": "inner", "privileges": [on("a", "find", "insert"), on("", "dbStats")], "roles": []},
    {"createRole": "outer", "privileges": [], "roles": ["inner"]},
    {"createRole": "outer", "privileges": [], "roles": []},
    {"createRole": "read", "privileges": [], "roles": []},
    {"createRole": "new", "privileges": []},
    {"createRole": "new", "privileges": [], "roles": ["absent"]},
    {"createRole": "new", "privileges": [on("a", "absent")], "roles": []},
    {"createRole": "new", "privileges": [], "roles": [{"role": "read", "db": "other"}]},
    {"createRole": "new", "privileges": [{"resource": {"cluster": True}, "actions": ["inprog"]}], "roles": []},
    {"grantRolesToRole": "inner", "roles": ["outer"]},
    {"grantRolesToRole": "read", "roles": ["outer"]},
    {"revokeRolesFromRole": "read", "roles": ["outer"]},
    {"grantPrivilegesToRole": "read", "privileges": [on("a", "find")]},
    {"grantPrivilegesToRole": "outer", "privileges": [on("a", "remove", "update")]},
    {"revokePrivilegesFromRole": "outer", "privileges": [on("a", "update", "find"), on("", "remove")]},
    {"rolesInfo": "outer", "showPrivileges": True},
    {"rolesInfo": 1},
    {"rolesInfo": ["absent", {"role": "read", "db": "other"}]},
    {"createUser": "ada", **NEW_USER, "roles": ["outer"], "customData": {"desk": 7}},
    {"createUser": "ada", **NEW_USER},
    {"createUser": "new", **NEW_USER, "roles": ["absent"]},
    {"createUser": "new", **NEW_USER, "pwd": ""},
    {"createUser": "new", **NEW_USER, "pwd": "\a"},
    {"createUser": "", **NEW_USER},
    {"createUser": "new", "roles": []},
    {"usersInfo": "ada", "showPrivileges": True},
    {"usersInfo": 1, "showPrivileges": True},
    {"usersInfo": 1, "filter": {"customData.desk": 7}},
    {"usersInfo": [{"user": "ada", "db": "data"}, "absent"], "showCustomData": False},
    {"updateUser": "ada"},
    {"updateUser": "absent", "pwd": "b"},
    {"updateUser": "ada", "roles": ["inner", "outer"], "customData": {}},
    {"grantRolesToUser": "ada", "roles": []},
    {"grantRolesToUser": "ada", "roles": ["absent"]},
    {"revokeRolesFromUser": "ada", "roles": ["absent"]},
    {"revokeRolesFromUser": "ada", "roles": ["outer", "read"]},
    {"updateRole": "outer"},
    {"updateRole": "absent", "roles": []},
    {"dropRole": "read"},
    {"dropRole": "absent"},
    {"dropRole": "inner"},
    {"usersInfo": 1},
    {"rolesInfo": 1, "showPrivileges": True},
    {"dropUser": "absent"},
    {"dropAllUsersFromDatabase": 1},
    {"dropAllRolesFromDatabase": 1},
]


def comparable(value):
    """Without what is random or worded freely, and with lists in order."""
    if isinstance(value, list) and value and all("resource" in item for item in value):
        # MongoDB may list one resource twice.
        return sorted({str((comparable(item["resource"]), action)) for item in value for action in item["actions"]})
    if isinstance(value, dict):
        return {name: comparable(value[name]) for name in sorted(value.keys() - INCIDENTAL)}
    return sorted(map(comparable, value), key=str) if isinstance(value, list) else value


def test_managing_accounts_gets_the_same_answers(ports):
    with connect(ports[0], "first") as ours, connect(ports[1], "first") as theirs:
        answers = [(step, *(comparable(run(client, "data", step)) for client in [ours, theirs])) for step in SCRIPT]
    differing = [answer for answer in answers if answer[1] != answer[2]]
    assert not differing, "\n".join(map(str, differing))


def test_odd_names_and_passwords_log_in_alike(ports):
    for port in ports:
        with connect(port, "first") as first:
            first.data.command("createUser", "a=b,ç", pwd="I\u00adX \u00e9", roles=["read"])
        with connect(port, "a=b,ç", "\u2168\u00a0e\u0301", "data") as client:
            status = client.data.command("connectionStatus")["authInfo"]
            assert status["authenticatedUsers"] == [{"user": "a=b,ç", "db": "data"}]
        with (
            connect(port, "a=b,ç", "ix é", "data") as client,
            pytest.raises(pymongo.errors.OperationFailure) as refusal,
        ):
            client.data.command("ping")
        assert refusal.value.code == 18
