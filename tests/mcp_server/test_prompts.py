import re

import pytest
from mcp import MCPError

from mcp_server.profiles import PROFILES


@pytest.fixture(params=["legacy", "auto"])
def client(connect, owner, request):
    return connect(owner, mode=request.param)


def text_of(client, name, **arguments):
    [message] = client.get_prompt(name, arguments).messages
    return message.content.text


def test_the_prompts_are_listed_and_take_their_arguments_as_text(client):
    assert [prompt.title for prompt in client.list_prompts().prompts] == [
        "Save what we learned",
        "Tidy this entity",
    ]
    assert text_of(client, "save_learnings", focus="CI").startswith(text_of(client, "save_learnings"))
    assert 'entity "{a}\\n\\"b\\""' in text_of(client, "tidy_entity", entity='{a}\n"b"')


def test_they_name_only_tools_and_fields_that_exist(client):
    texts = text_of(client, "save_learnings") + text_of(client, "tidy_entity", entity="Ledger")
    schemas = str([tool.definition for tool in PROFILES["core"].tools.values()])

    assert all(f"'{word}'" in schemas for word in re.findall(r"`(\w+)`", texts))


@pytest.mark.parametrize(("name", "cause"), [("tidy_entity", "entity"), ("nope", "save_learnings")])
def test_a_bad_request_says_what_is_wrong(client, name, cause):
    with pytest.raises(MCPError, match=cause):
        client.get_prompt(name, {})
