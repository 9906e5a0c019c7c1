"""A database of each release that changed the schema, as `commonplace backup` wrote it."""

import json
from pathlib import Path

import httpx2

from tests.graph.transfer.samples import DATA
from tests.processes import PATIENCE_SECONDS

DUMPS = Path(__file__).with_name("databases")
CAROLS_TOKEN = "cmpl_e670caceb45665ecd89c3e2310ee12c0f4f4367e44befb1209663e0d1d36f6ab"  # in the dump only


def test_a_database_of_0_1_0_opens_whole(new_installation):
    new_installation.run("restore", DUMPS / "0.1.0.dump")
    url = f"{new_installation.serve().url}/api/v1/spaces/default/"

    history = new_installation.run("exportgraph", "--format", "full").stdout.splitlines()
    imported = (DATA / "version-1.full.jsonl").read_text().splitlines()
    for then, now in zip(imported[1:], history[1:], strict=True):
        assert json.loads(then).items() <= json.loads(now).items()

    by_meaning = new_installation.run("recall", "--space", "other", "spare charge of EVs")
    assert "Electric vans keep a 15% battery reserve" in by_meaning.stdout

    headers = {"Authorization": f"Bearer {CAROLS_TOKEN}"}
    with httpx2.Client(base_url=url, headers=headers, timeout=PATIENCE_SECONDS) as rest:
        [held] = rest.get("review/").json()["results"]
        assert rest.post(f"changes/{held['id']}/approve/").json()["status"] == "applied"
        assert rest.get("recall/?query=closes").json()["memories"][0]["text"] == "closes monthly"
