"""OAuth and monitoring."""

from tests.access.walk.calls import READER, public, read, write

CALLS = [
    public("GET", "/health", 200),
    public("GET", "/ready", 200),
    public("GET", "/metrics", 401),
    public("GET", "/.well-known/oauth-authorization-server", 200),
    public("GET", "/.well-known/oauth-protected-resource", 200),
    public("GET", "/.well-known/oauth-protected-resource/mcp", 200),
    public("POST", "/oauth/register", 400),
    public("POST", "/oauth/token", 401, body={"grant_type": "refresh_token", "refresh_token": "guess"}),
    public("POST", "/oauth/revoke", 401, body={"token": "guess"}),
    read("{consent}", shows="default"),
    write(
        "POST",
        "{consent}",
        {"action": "allow", "space": "{space}", "role": "curator"},
        needs=READER,
        refusal=200,
    ),
]
