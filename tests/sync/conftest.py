import contextlib
import random
import re
import signal
import subprocess
import threading

import pytest

import rig


@pytest.fixture(scope="session")
def stipple():
    with rig.running(rig.Stipple, 3) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with rig.running(rig.Postgres, "fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def kafka():
    return rig.Kafka()


@pytest.fixture
def source(stipple, request):
    """A collection with the name of the test."""
    return stipple.client.town.create_collection(re.sub(r"\W", "_", request.node.name.lower())[5:60])


class Sync:
    """Runs the command from one collection to one target."""

    def __init__(self, uri, source, url):
        self.ends = [source.full_name, "--uri", uri, "--to", url]

    def run(self, *words, succeeds=True):
        done = subprocess.run([rig.STIPPLE, "sync", *words], capture_output=True, text=True, timeout=120)
        assert done.returncode == (0 if succeeds else 1), done.stdout + done.stderr
        return done

    def once(self, *options):
        return self.run(*self.ends, "--once", *options).stderr

    def fails(self, *options):
        """Gives the last line, which names the cause."""
        return self.run(*self.ends, "--once", *options, succeeds=False).stderr.splitlines()[-1]

    def verifies(self, *options):
        return self.run("verify", *self.ends, *options).stdout

    def differences(self):
        return sorted(self.run("verify", *self.ends, succeeds=False).stdout.splitlines())

    @contextlib.contextmanager
    def following(self, *options):
        """Kills it at the end."""
        words = [rig.STIPPLE, "sync", *self.ends, "--status-seconds", "1", *options]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            watchdog = threading.Timer(rig.PATIENCE_SECONDS, process.kill)
            watchdog.start()
            try:
                yield Following(process)
            finally:
                watchdog.cancel()
                process.kill()


class Following:
    def __init__(self, process):
        self.process, self.printed = process, ""

    def prints(self, pattern):
        while line := self.process.stderr.readline():
            self.printed += line
            if re.search(pattern, line):
                return line
        raise AssertionError(f"it ended without {pattern!r}:\n{self.printed}")

    def fails(self, cause):
        # A line of progress can quote an error too.
        assert cause in self.prints("^error: ") and self.process.wait() == 1, self.printed

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait() == 0, self.process.stderr.read()


@pytest.fixture
def sync_to(stipple, source):
    return lambda url: Sync(stipple.uri, source, url)


@pytest.fixture
def churn(stipple, source):
    """Fills a collection on three shards, in which ids repeat, and gives a context that writes to it at random."""
    admin, name = stipple.client.admin, source.full_name
    admin.command("shardCollection", name, key={"site": 1})
    shards = [shard["_id"] for shard in admin.command("listShards")["shards"]]
    for site in (1, 2):
        admin.command("split", name, middle={"site": site})
    admin.command("balancerStop")
    for site, shard in enumerate(shards):
        admin.command("moveChunk", name, find={"site": site}, to=shard)
    # Their size makes the first copy take many pages, and they compress to little.
    source.insert_many({"_id": n // 3, "site": n % 3, "v": n, "pad": "x" * 4000} for n in range(12_000))

    def write(chance):
        key, value = {"_id": chance.randrange(4400), "site": chance.randrange(3)}, chance.randrange(12_000)
        match chance.randrange(5):
            case 0:
                source.delete_one(key)
            case 1:
                source.replace_one(key, {**key, "v": value}, upsert=True)
            case 2:
                source.update_many({"_id": {"$gte": key["_id"], "$lt": key["_id"] + 5}}, {"$inc": {"v": 1}})
            case _:
                source.update_one(key, {"$set": {"v": value}}, upsert=True)

    @contextlib.contextmanager
    def writing(seed):
        stop, chance, failures = threading.Event(), random.Random(seed), []

        def work():
            try:
                while not stop.wait(0.002):
                    write(chance)
            except Exception as failure:
                failures.append(failure)

        writer = threading.Thread(target=work)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()
        assert not failures

    return writing
