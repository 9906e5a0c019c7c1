"""A stand-in for another memory server. Its argument is the result that it gives to every tool call."""

import json
import sys

HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": {"name": "old", "version": "1"}}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = HELLO if request["method"] == "initialize" else json.loads(sys.argv[1])
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
