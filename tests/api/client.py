"""A REST client for tests. It fails on any reply that the OpenAPI description does not allow."""

import json
import re
from functools import cache
from urllib.parse import urlsplit

from django.test import Client
from jsonschema_rs import Draft202012Validator

from api.schema import description


@cache
def openapi():
    return json.loads(json.dumps(description()))


class Rest:
    """Paths are relative to a space, unless they start with a slash or are links from a reply."""

    def __init__(self, headers=None, space="default"):
        self.http = Client(headers=headers)
        self.root = f"/api/v1/spaces/{space}/"

    def send(self, method, path, body=None, /, *, query=None, headers=None):
        url = path if path.startswith(("/", "http")) else self.root + path
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        response = self.http.generic(
            method, url, data, "application/json", headers=headers, query_params=query or None
        )
        _check(method, urlsplit(url).path, response)
        return response

    def get(self, path, /, **query):
        return expect(200, self.send("GET", path, query=query))

    def post(self, path, expected=200, /, **body):
        return expect(expected, self.send("POST", path, body))

    def patch(self, path, expected=200, /, **body):
        return expect(expected, self.send("PATCH", path, body))

    def column(self, field, path, /, **query):
        """One field of every result, over all the pages."""
        page, values = self.get(path, **query), []
        while True:
            values += [result[field] for result in page["results"]]
            if not page["next"]:
                return values
            page = self.get(page["next"])


def expect(status, response):
    """The reply's body, or the `error` in it."""
    assert response.status_code == status, response.content
    body = response.json() if response.content else None
    return body["error"] if status >= 400 else body


def _check(method, path, response):
    status = response.status_code
    if status >= 400:
        schema = {"$ref": "#/components/schemas/Failure"}
    else:
        matching = (each for each in openapi()["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", each), path))
        route = min(matching, key=lambda each: each.count("{"))
        described = openapi()["paths"][route][method.lower()]["responses"][str(status)]
        if status == 204:
            return
        schema = described["content"]["application/json"]["schema"]
    _validator(json.dumps(schema)).validate(response.json())


@cache
def _validator(schema):
    return Draft202012Validator({**json.loads(schema), "components": openapi()["components"]})
