"""An OAuth client, step by step, on Django's test client."""

from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

from api.authentication import admit
from graph import team
from graph.models import Door
from tests.browser import client_of

SERVER = "http://testserver"
CALLBACK = "https://app.test/callback"
VERIFIER = "v" * 64
CHALLENGE = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def register(**metadata):
    given = {"client_name": "Claude", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return Client().post("/oauth/register", filled(given | metadata), "application/json")


def filled(fields):
    return {name: value for name, value in fields.items() if value is not None}


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def actor_behind(tokens, path="/mcp", **details):
    return team.token_actor(admit(tokens["access_token"], SERVER + path), door=Door.MCP, **details)


class App:
    """Keywords replace a request's parameters, and None leaves one out."""

    def __init__(self, client_id=None):
        self.client_id = client_id or register().json()["client_id"]

    def request(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "state": "xyz",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
        }
        return f"/oauth/authorize?{urlencode(filled(asked | changes))}"

    def ask(self, person, choices=None, **changes):
        answer = {"action": "allow", "space": person.space.slug, "role": "writer", **(choices or {})}
        return client_of(person).post(self.request(**changes), answer)

    def code(self, person, choices=None, **changes):
        return query_of(self.ask(person, choices, **changes).url)["code"]

    def exchange_form(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return filled({**form, "redirect_uri": CALLBACK, "client_id": self.client_id, **changes})

    def exchange(self, code, headers=None, **changes):
        return self.post("token", headers, **{"client_id": None, **self.exchange_form(code, **changes)})

    def connect(self, person, choices=None, **changes):
        return self.exchange(self.code(person, choices, **changes)).json()

    def refresh(self, tokens, **changes):
        return self.post(
            "token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes
        )

    def post(self, endpoint, headers=None, **form):
        body = urlencode(filled({"client_id": self.client_id, **form}))
        return Client().post(f"/oauth/{endpoint}", body, "application/x-www-form-urlencoded", headers=headers)
