import pytest

from tests.fixtures import facts
from tests.graph.transfer.samples import DATA, observations, problems

CONTENT = (DATA / "instructions.md").read_text("utf-8")
FACTS = {
    "CLAUDE.md": ["Use British spelling."],
    "Café shop": ["A web shop for coffee,\nin Django."],
    "Café shop / Commands": [
        "`make test` runs the tests",
        "Deploy on weekdays\n- but not after 16:00",
        "Reset the database with:\n```sh\n# drops everything\nmake reset\n```",
    ],
    "Café shop / Commands / Releases": ["1. Tag the commit\n2. Push the tag"],
    "Café shop / Rules": [
        "**Never:**\nedit a migration",
        "**Never:**\nlog a card number",
        "| Port | Service |\n|---|---|\n| 5432 | Postgres |",
    ],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", " \r\n"])
def test_each_section_is_an_entity_and_each_rule_a_fact(bring, owner, encoding, newline):
    assert problems(bring(CONTENT.replace("\n", newline).encode(encoding), name="CLAUDE.md")) == []
    assert facts(owner) == FACTS
    assert {each.source for each in observations(owner)} == {"CLAUDE.md"}


def test_a_file_that_opens_with_a_heading_needs_no_name(bring, owner):
    bring("# Shop\nUse pnpm.", name="upload")
    assert facts(owner) == {"Shop": ["Use pnpm."]}


@pytest.mark.parametrize("start", ["[![CI](badge.svg)](ci)", '```json\n{"a": 1}\n```', "[ ] to do"])
def test_markdown_that_looks_a_little_like_json_is_markdown(bring, start):
    assert bring(f"{start}\n\nUse pnpm.", name="AGENTS.md").format == "Markdown"


def test_a_bad_rule_is_reported_by_its_line(bring, owner):
    done = bring(b"---\na: 1\n---\n# Shop\n\n- fine\n- caf\xe9\n", name="AGENTS.md")
    assert problems(done) == ["line 7: is not valid UTF-8. Save the file as UTF-8"]
    assert facts(owner) == {"Shop": ["fine"]}
