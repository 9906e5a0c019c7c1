"""Each door sends a value in one of its `fields`, checks that this is refused, and returns the answer."""

import json
import subprocess

from django.conf import settings

from tests.browser import client_of
from tests.fixtures import bearer
from tests.processes import COMMONPLACE

SPACE, ADMIN = "/api/v1/spaces/default", "/admin/spaces/default"
OF_A_MEMORY = {"entity", "entity_type", "tags", "text"}
CSRF = "c" * 32
LONGEST_ARGUMENT = 50_000  # that a command line or an address holds


def memories_with(field, value):
    """A good one comes first, which must not be stored either."""
    return value if field == "memories" else [{"text": "good"}, {"text": "x", field: value}]


class Mcp:
    fields = OF_A_MEMORY | {"metadata", "query", "memories"}

    def send(self, field, value):
        if field == "query":
            tool, arguments = "recall", {"query": value}
        elif field == "metadata":
            tool, arguments = "add_memory", {"content": "x", "metadata": value}
        else:
            tool, arguments = "remember", {"memories": memories_with(field, value)}
        reply = self.request("tools/call", name=tool, arguments=arguments)
        assert "error" in reply or reply["result"]["isError"]
        return json.dumps(reply)

    def request(self, method, **params):
        return self.exchange(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))


class McpOverStdio(Mcp):
    def __init__(self, env):
        self.process = subprocess.Popen(
            [*COMMONPLACE, "runmcp"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        client = {"name": "test", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def exchange(self, request):
        print(request, file=self.process.stdin, flush=True)
        reply = next(each for each in map(json.loads, self.process.stdout) if "id" in each)
        assert reply["id"] == 1
        return reply

    def close(self):
        self.process.communicate()


class OverHttp:
    def __init__(self, http, person):
        self.http, self.headers = http, bearer(person)

    def post(self, path, **content):
        response = self.http.post(path, headers=self.headers, **content)
        assert response.status_code in (400, 413)
        return response.text


class McpOverHttp(Mcp, OverHttp):
    def exchange(self, request):
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        return self.http.post("/mcp", content=request, headers=self.headers | headers).json()


class Rest(OverHttp):
    fields = Mcp.fields

    def send(self, field, value):
        if field == "query":
            return self.post(f"{SPACE}/recall/", json={"query": value})
        return self.post(f"{SPACE}/remember/", json={"memories": memories_with(field, value)})


class Mem0(OverHttp):
    fields = frozenset({"entity", "text", "metadata", "query", "memories"})

    def send(self, field, value):
        if field == "query":
            return self.post("/mem0/search", json={"user_id": "ann", "query": value})
        messages = [{"content": each["text"]} for each in memories_with(field, value)]
        own = {"entity": {"user_id": value}, "metadata": {"metadata": value}}.get(field, {})
        return self.post("/mem0/memories", json={"user_id": "ann", "messages": messages, **own})


class AdminForms:
    fields = OF_A_MEMORY | {"query"}

    def __init__(self, http, person, entity_id):
        session = client_of(person).cookies[settings.SESSION_COOKIE_NAME]
        self.headers = {"Cookie": f"{session.key}={session.value}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
        self.http, self.entity_id = http, entity_id

    def send(self, field, value):
        if field == "query":
            query = {"q": value[:LONGEST_ARGUMENT]}
            return self.http.get(f"{ADMIN}/search/", params=query, headers=self.headers).text
        if field in ("entity", "entity_type"):
            form = {"name": "x", "entity_type": "x", "name" if field == "entity" else field: value}
            return self.post("new-entity/", data={"action": "save", **form})
        form = {"text": "x", field: ",".join(value) if field == "tags" else value}
        return self.post(f"entities/{self.entity_id}/", data={"action": "save", **form})

    def post(self, page, **content):
        response = self.http.post(f"{ADMIN}/{page}", headers=self.headers, **content)
        assert response.status_code in (200, 413)  # A form that was accepted would redirect.
        return response.text


class Import:
    """An import takes the good records and lists the others, so the bad one comes alone."""

    fields = OF_A_MEMORY | {"metadata", "records"}

    def send(self, field, value):
        entity = {"name": "ledger", "entityType": "service"}
        record = {
            "entity": {**entity, "name": value},
            "entity_type": {**entity, "entityType": value},
            "metadata": {**entity, "metadata": value},
            "records": value,
        }.get(field, {**entity, "observations": [{"text": "x", field: value}]})
        return self.upload(json.dumps(record).encode())


class RestImport(Import, OverHttp):
    def upload(self, file):
        return self.http.post(f"{SPACE}/import/", content=file, headers=self.headers).text


class AdminImport(Import, AdminForms):
    def upload(self, file):
        form, files = {"action": "preview"}, {"file": ("memory.jsonl", file)}
        return self.post("import/", data=form, files=files)


class Command:
    def __init__(self, run):
        """`run(*arguments, stdin=bytes)` checks that the command fails, and returns what it said."""
        self.run = run


class ImportCommand(Import, Command):
    def upload(self, file):
        return self.run("importgraph", "-", stdin=file)


class Terminal(Command):
    fields = OF_A_MEMORY | {"query"}

    def send(self, field, value):
        match field:
            case "text":
                return self.run("remember", "-", stdin=value.encode())
            case "query":
                return self.run("recall", value[:LONGEST_ARGUMENT])
            case "tags":
                return self.run("remember", "x", *(f"--tag={tag[:LONGEST_ARGUMENT]}" for tag in value[:1000]))
        return self.run("remember", "x", f"--{field.replace('_', '-')}", value[:LONGEST_ARGUMENT])


def web_doors(http, person, entity_id):
    return {
        "MCP over HTTP": McpOverHttp(http, person),
        "REST": Rest(http, person),
        "Mem0's routes": Mem0(http, person),
        "Admin forms": AdminForms(http, person, entity_id),
        "REST import": RestImport(http, person),
        "Admin import": AdminImport(http, person, entity_id),
    }


def command_doors(run):
    return {"importgraph": ImportCommand(run), "remember and recall": Terminal(run)}
