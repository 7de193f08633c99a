"""A reader's terminals: a shell, Python and mongosh, which keep their state from one example of a page to the next."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time

from pages import ROOT
from servers import PORT_SPAN, STIPPLE, is_free

EXAMPLE_SECONDS_MAX = 120
# The manual's servers. Each stands for a span of free ports.
WRITTEN_PORTS = (27017, 28017)
END = "end-of-example"

STAND_IN = """#!/bin/sh
case "$1 $2" in
    *" --help") ;;
    "serve "* | "cluster init" | "cluster up") exec {python} {launcher} "$@" ;;
esac
exec "$STIPPLE_BIN" "$@"
"""

PYTHON = f"""
import ast, os, sys, traceback, pymongo
pymongo.MongoClient.PORT, names = int(os.environ["PAGE_PORT"]), {{}}
for line in sys.stdin:
    try:
        exec(ast.literal_eval(line), names)
        print("\\n{END} 0")
    except Exception:
        traceback.print_exc()
        print("\\n{END} 1")
"""


def free_ports():
    firsts = range(int(os.environ.get("FIRST_PORT", 13_000)), 32_000, PORT_SPAN)
    return (first for first in firsts if all(map(is_free, range(first, first + PORT_SPAN))))


def move_ports(text, moves):
    def moved(number):
        port = int(number[0])
        return next((str(port - old + new) for old, new in moves if old <= port < old + PORT_SPAN), number[0])

    return re.sub(r"(?:(?<=[\w\]]:)|(?<=port[ =])|(?<=port = ))\d{5}\b", moved, text)


class Reader(contextlib.ExitStack):
    """Leaving it kills whatever the examples have started."""

    def __init__(self, folder, home):
        super().__init__()
        self.folder, self.terminals = folder, {}
        self.moves = list(zip(WRITTEN_PORTS, free_ports(), strict=False))
        port = self.moves[0][1]
        stand_in = home / "stipple"
        launcher = ROOT / "tests/manual/launcher.py"
        stand_in.write_text(STAND_IN.format(python=shlex.quote(sys.executable), launcher=shlex.quote(str(launcher))))
        stand_in.chmod(0o755)
        self.environment = {
            "PATH": os.pathsep.join(
                [
                    str(home),
                    os.path.dirname(sys.executable),
                    os.environ.get("MONGODB_BIN", str(home)),
                    os.environ["PATH"],
                ]
            ),
            "HOME": str(home),
            "TMPDIR": str(home),
            "LANG": "C.UTF-8",
            "PAGE_PORT": str(port),
            "STIPPLE_BIN": os.path.abspath(STIPPLE),
            "STIPPLE_URI": f"mongodb://127.0.0.1:{port}",
            "PYTHONPATH": str(ROOT / "python/src"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "MONGOSH_GLOBAL_CONFIG_FILE_FOR_TESTING": str(ROOT / "tests/clients/mongosh.conf"),
        }

    def run(self, language, code):
        """Gives whether the code succeeded, and what it printed, with the ports as the manual writes them."""
        code = move_ports(code, self.moves)
        self.check_addresses(code)
        # The launcher returns once the server is ready, and the next command must wait for that.
        code = re.sub(r"(stipple (?:serve|cluster up) [^#\n]*) &(?= *(?:#|$))", r"\1", code, flags=re.MULTILINE)
        typed = {
            "sh": f"failed=0; eval {shlex.quote(code)} </dev/null; printf '\\n{END} %s\\n' $((failed || $?))\n",
            "python": f"{code!r}\n",
            "js": f'{code}\nprint("\\n{END} 0")\n',
        }
        printed, status = self.type(self.terminal(language), typed[language])
        if language == "js":
            # The prompt goes on after an error, and prints a mark for each further line of a statement.
            status, printed = "Uncaught" in printed, re.sub(r"^(\| |\.\.\. )+", "", printed, flags=re.MULTILINE)
        return not status, move_ports(printed, [(new, old) for old, new in self.moves])

    def check_addresses(self, code):
        hosts = [host for hosts in re.findall(r"\w://(?:[^/\s]*@)?([^/\s\"'?]+)", code) for host in hosts.split(",")]
        for host in hosts + [f"localhost:{port}" for port in re.findall(r"--port[ =](\d+)", code)]:
            local = re.fullmatch(r"(?:127\.0\.0\.1|localhost):(\d+)", host)
            is_own = local and any(0 <= int(local[1]) - first < PORT_SPAN for _, first in self.moves)
            assert is_own, f"{host} is not one of the page's own servers"

    def terminal(self, language):
        if language not in self.terminals:
            mongosh = ROOT / "tests/clients/node_modules/.bin/mongosh"
            words, first = {
                "sh": (["bash", "-o", "pipefail"], f"trap failed=1 ERR; echo {END} 0\n"),
                "python": ([sys.executable, "-u", "-c", PYTHON], "''\n"),
                "js": ([mongosh, "--quiet", self.environment["STIPPLE_URI"]], f'prompt = ""; print("{END} 0")\n'),
            }[language]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            process = subprocess.Popen(words, cwd=self.folder, env=self.environment, start_new_session=True, **pipes)
            self.terminals[language] = self.enter_context(process)
            self.callback(os.killpg, process.pid, signal.SIGKILL)
            self.type(process, first)
        return self.terminals[language]

    @staticmethod
    def type(process, text):
        process.stdin.write(text.encode())
        process.stdin.flush()
        printed, deadline = b"", time.monotonic() + EXAMPLE_SECONDS_MAX
        while not (end := re.search(rf"{END} (\d)\n".encode(), printed)):
            is_ready = select.select([process.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            more = is_ready and os.read(process.stdout.fileno(), 65536)
            assert more, f"the example did not come to its end, and printed:\n{printed.decode(errors='replace')}"
            printed += more
        return printed[: end.start()].decode(errors="replace"), int(end[1])
