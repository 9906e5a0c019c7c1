"""A team's server, as the commands that take `--url` call it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

from django.utils.functional import cached_property

from graph.connect.targets import TOKEN_VARIABLE, Remote
from graph.errors import GraphError, InvalidInput, StoreUnavailable
from graph.lib.terminal import on_one_line

if TYPE_CHECKING:
    from httpx2 import Response

CONNECT_SECONDS = 10
ANSWER_SECONDS = 1800  # An import is answered only when it is done.
MESSAGE_CHARACTERS = 1000


class TeamServer:
    """A refusal is raised as a `GraphError` with the server's message. Nothing is sent twice."""

    def __init__(self, remote: Remote) -> None:
        self.url, self._named_space = remote.base_url, remote.space
        if not remote.token:
            raise InvalidInput(f"--url needs a token of that server. Set {TOKEN_VARIABLE}, or give --token.")
        if not re.fullmatch(r"[!-~]+", remote.token):
            raise InvalidInput("The token has a space or a character that no token has. Copy it again.")
        self._authorization = {"Authorization": f"Bearer {remote.token}"}

    @cached_property
    def space(self) -> str:
        """The route of the space that was named, or else of the token's home."""
        slug = self._named_space
        if not slug:
            homes = self.call("GET", "spaces/", expect="results", params={"home": "true"})["results"]
            slug = homes[0]["slug"]
        return f"spaces/{slug}"

    def call(self, method: str, route: str, *, expect: str, repo: str = "", **request: Any) -> dict[str, Any]:
        """`expect` is a key of the reply. A proxy's sign-in page has status 200 too."""
        with self._answer(method, route, repo, request) as response, suppress(ValueError):
            response.read()
            if isinstance(reply := response.json(), dict) and expect in reply:
                return reply
        raise self._not_ours()

    def download(self, route: str, file: IO[bytes], content_type: str, **request: Any) -> None:
        with self._answer("GET", route, "", request) as response:
            if response.headers.get("Content-Type") != content_type:
                raise self._not_ours()
            for block in response.iter_bytes():
                file.write(block)

    @contextmanager
    def _answer(self, method: str, route: str, repo: str, request: dict[str, Any]) -> Iterator["Response"]:
        import httpx2  # which a command that stays on this machine need not wait for

        timeout = httpx2.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS)
        headers = self._authorization | {"X-Memory-Repo": quote(repo)}
        address = f"{self.url}/api/v1/{route}"
        try:
            with httpx2.stream(method, address, headers=headers, timeout=timeout, **request) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL) as error:
            raise StoreUnavailable(f"{self.url} is out of reach: {error}.") from None
        except httpx2.HTTPError as error:
            problem = (
                f"{self.url} broke off ({str(error) or type(error).__name__}). A repeat stores nothing twice."
            )
            raise StoreUnavailable(problem) from None

    def _refusal(self, response: "Response") -> GraphError:
        if response.is_redirect:  # The token is not sent on to an address that the user did not give.
            moved = on_one_line(response.headers.get("Location", "")[:MESSAGE_CHARACTERS])
            return InvalidInput(f"{self.url} redirects to {moved}. Give --url the server's own address.")
        response.read()
        with suppress(ValueError):
            match response.json():
                case {"error": {"name": name, "message": str(message)}}:
                    kind = InvalidInput if name == InvalidInput.name else GraphError
                    return kind(f"{self.url} answers: {on_one_line(message[:MESSAGE_CHARACTERS])}")
        return StoreUnavailable(
            f"{self.url} answers with status {response.status_code}, and not as Commonplace."
        )

    def _not_ours(self) -> GraphError:
        return StoreUnavailable(f"{self.url} answers, but not as a Commonplace server. Check the address.")
