"""How long each door takes to refuse the largest input that reaches it, and how much memory that takes.

python -m tests.benchmarks.limits    (Linux only; it fails if a process passes the cap)
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx2

from tests.benchmarks.harness import print_table, start_django
from tests.processes import COMMONPLACE, Installation

CAP_MB = 512


class Server:
    """A process that outlives a request."""

    def __init__(self, pid):
        self.folder = Path(f"/proc/{pid}")

    def start_measuring(self):
        (self.folder / "clear_refs").write_text("5")  # The peak starts again from what it holds now.

    def peak_mb(self):
        return int(re.search(r"VmHWM:\s*(\d+)", (self.folder / "status").read_text())[1]) // 1024


class Commands:
    """A process for each request."""

    def __init__(self, env):
        self.env, self.peak = env, 0

    def start_measuring(self):
        self.peak = 0

    def peak_mb(self):
        return self.peak

    def run(self, *arguments, stdin=b""):
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(stdin)
            given.seek(0)
            command = subprocess.Popen(
                [*COMMONPLACE, *arguments], env=self.env, stdin=given, stdout=said, stderr=said
            )
            # The kernel's own figure for a child that has ended includes its parent's.
            while command.poll() is None:
                with suppress(OSError, TypeError):
                    self.peak = Server(command.pid).peak_mb()
                time.sleep(0.01)
            assert command.returncode == 1
            said.seek(max(0, said.tell() - 2**16))
            return said.read().decode(errors="replace")


def measure(name, door, process):
    """The door's row. A time includes building and sending the request, and starting a command."""
    from tests.limits.cases import CASES

    seconds, megabytes = {}, {}
    cases = [case for case in CASES if case.field in door.fields]
    door.send(cases[0].field, cases[0].make(cases[0].limit + 1))  # The first request loads the code.
    for case in cases:
        value = case.make(case.most)
        process.start_measuring()
        started = time.perf_counter()
        answer = door.send(case.field, value)
        seconds[case.name], megabytes[case.name] = time.perf_counter() - started, process.peak_mb()
        print(f"{name}, {case.name}: {seconds[case.name]:.2f} s, {megabytes[case.name]} MB", file=sys.stderr)
        assert re.search(case.complaint, answer), answer[:500]
    slowest, largest = max(seconds, key=seconds.get), max(megabytes, key=megabytes.get)
    return [name, f"{seconds[slowest]:.1f}", slowest, megabytes[largest], largest]


def main():
    from django.conf import settings

    from graph.access import local_actor
    from tests.fixtures import create
    from tests.limits.doors import McpOverStdio, command_doors, web_doors

    owner = local_actor()
    ledger = create(owner, "ledger").result.created[0].entity.uid
    # Without the model, so that the peak is the request's.
    with Installation(settings.MEMORY_HOME, MEMORY_EMBEDDING_MODEL="off") as installation:
        with closing(McpOverStdio(installation.env)) as door:
            rows = [measure("MCP over stdio", door, Server(door.process.pid))]
        server = installation.serve()
        with httpx2.Client(base_url=server.url, timeout=300) as http:
            rows += [measure(*each, Server(server.pid)) for each in web_doors(http, owner, ledger).items()]
        commands = Commands(installation.env)
        rows += [measure(*each, commands) for each in command_doors(commands.run).items()]
    print_table(["Door", "Slowest refusal, s", "Of", "Peak of the process, MB", "For"], rows)
    if over := [row[0] for row in rows if row[3] > CAP_MB]:
        sys.exit(f"Over {CAP_MB} MB: {', '.join(over)}")


if __name__ == "__main__":
    start_django()
    main()
