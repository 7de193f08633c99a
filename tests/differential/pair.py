"""Stipple and MongoDB side by side, holding the same scenario."""

import itertools

import notation
import wire

# What a reply says of its server, and not of the command.
INCIDENTAL = {"ok", "$clusterTime", "operationTime", "electionId", "opTime"}
FLUSHES = ("unflushed", "flushed", "half flushed")


class Pair:
    def __init__(self, stipple, mongodb, database, shards=3):
        self.stipple, self.mongodb, self.database = wire.Connection(stipple), wire.Connection(mongodb), database
        for number in range(len(self.stipple.must("admin", {"listShards": 1})["shards"]), shards):
            self.stipple.must("admin", {"addShard": f"added{number}"})

    def must(self, command):
        for server in (self.mongodb, self.stipple):
            server.must(self.database, command)

    def clear(self):
        self.must({"dropDatabase": 1})

    def set_up(self, scenario, flush, is_sharded):
        self.clear()
        if scenario.exists:
            self.must({"create": "c", **scenario.options})
        if is_sharded:
            keys = {name: {"_id": "hashed"} for name in scenario.others} | {"c": scenario.shard_key}
            for name, key in keys.items():
                self.stipple.must("admin", {"shardCollection": f"{self.database}.{name}", "key": key})
        if scenario.indexes:
            self.must({"createIndexes": "c", "indexes": [{"name": name_of(one), **one} for one in scenario.indexes]})
        self.fill(scenario, flush)

    def refill(self, scenario, flush, names):
        for name in {"c", *scenario.others, *names}:
            self.must({"delete": name, "deletes": [{"q": {}, "limit": 0}]})
        self.fill(scenario, flush)

    def fill(self, scenario, flush):
        collections = {"c": scenario.documents, **scenario.others}
        flushed_share = {"unflushed": 0, "flushed": 1, "half flushed": 0.5}[flush]
        cuts = {name: int(len(documents) * flushed_share) for name, documents in collections.items()}
        for name, documents in collections.items():
            self.insert(name, documents[: cuts[name]])
        if flushed_share:
            self.stipple.must("admin", {"fsync": 1})
        for name, documents in collections.items():
            self.insert(name, documents[cuts[name] :])

    def insert(self, name, documents):
        if documents:
            self.must({"insert": name, "documents": documents, "bypassDocumentValidation": True})

    def answers(self, case):
        """Stipple's answer and MongoDB's, and the message of each one's first error."""
        command = in_database(case.command, self.database) if case.names_database else case.command
        answers, messages = self.ask("admin" if case.admin else self.database, command)
        if case.view:
            answers = [answer if "error" in answer else case.view(answer) for answer in answers]
        for name in case.changed():
            contents, _ = self.ask(self.database, {"find": name})
            for answer, content in zip(answers, contents, strict=True):
                answer[f"collection {name}"] = content.get("documents", content)
        return answers, messages

    def ask(self, database, command):
        servers, message = (self.stipple, self.mongodb), wire.message(database, command)
        for server in servers:
            server.send(message)
        return zip(*[digest(server, database, notation.decode(server.receive())) for server in servers], strict=True)


def in_database(value, database):
    if type(value) is dict:
        return {name: in_database(inner, database) for name, inner in value.items()}
    if type(value) is list:
        return [in_database(inner, database) for inner in value]
    return database + value.removeprefix("$db") if type(value) is str and value.startswith("$db.") else value


def digest(server, database, reply):
    documents = None
    while reply["ok"] and "cursor" in reply:
        cursor = reply["cursor"]
        documents = (documents or []) + cursor.get("firstBatch", cursor.get("nextBatch"))
        if not cursor["id"]:
            return {"documents": documents}, ""
        reply = server.run(database, {"getMore": cursor["id"], "collection": cursor["ns"].split(".", 1)[1]})
    if not reply["ok"]:
        return {"error": reply["code"], "codeName": reply["codeName"]}, reply["errmsg"]
    messages = [error.pop("errmsg") for error in reply.get("writeErrors", [])]
    if "writeErrors" in reply:
        reply["writeErrors"] = [dict(sorted(error.items())) for error in reply["writeErrors"]]
    return {name: value for name, value in reply.items() if name not in INCIDENTAL}, "".join(messages[:1])


def name_of(index):
    return "_".join(map(str, itertools.chain(*index["key"].items())))
