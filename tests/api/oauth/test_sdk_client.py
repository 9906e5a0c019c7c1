"""The whole flow, by the MCP SDK's own OAuth client. A plain HTTP client plays the user's browser."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.utils import timezone
from mcp.client.oauth import BrowserAuth
from oauth2_provider.models import AccessToken

from graph import team
from graph.models import Change, Token

PASSWORD = "seven lanterns at noon"


class Person:
    def __init__(self, actor):
        actor.user.set_password(PASSWORD)
        actor.user.save()
        self.visits = []
        self.auth = BrowserAuth("Test agent", open_url=self._open)

    async def _open(self, url):
        self.visits.append(ThreadPoolExecutor(1).submit(self._sign_in_and_allow, url))

    def _sign_in_and_allow(self, url):
        with httpx2.Client(follow_redirects=True, timeout=60, trust_env=False) as browser:
            page = browser.get(url)
            for answer in (
                {"username": "wanda", "password": PASSWORD},
                {"action": "allow", "space": "default", "role": "writer"},
            ):
                csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
                page = browser.post(page.url, data={"csrfmiddlewaretoken": csrf, **answer})


def remember(client, text):
    client.call("remember", memories=[{"text": text}])


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp/?space=default&profile=core", "legacy")])
def test_an_agent_connects_by_signing_in_refreshes_and_asks_again_once_revoked(
    live_url, connect, writer, path, mode
):
    wanda = Person(writer)
    client = connect(live_url + path, auth=wanda.auth, mode=mode)

    remember(client, "Deploys freeze on Fridays")
    AccessToken.objects.update(expires=timezone.now())
    remember(client, "Backups run nightly")

    assert len(wanda.visits) == 1
    grant = Token.objects.get()
    assert [(each.author, each.token) for each in Change.objects.all()] == [
        ("wanda via Test agent", grant)
    ] * 2

    team.revoke_token(writer, token=grant.pk)
    remember(client, "The ledger retries three times")

    assert len(wanda.visits) == 2
    assert Change.objects.latest("pk").token != grant
