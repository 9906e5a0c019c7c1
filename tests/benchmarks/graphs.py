"""Memory files in the official server's format, of any size."""

import json
import random
from pathlib import Path

from tests.processes import ROOT

DATA = Path(__file__).with_name("data")
TEAM_MEMORY = ROOT / "graph/demo/data/team-memory.jsonl"
NOTES_PER_ENTITY = 10


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]


def ticket(entity_number):
    """Found in that entity's notes, and in no others."""
    return f"T{entity_number:06}"


def entities(observations, seed=0):
    """Each note joins the halves of two of the demo's, and cites a ticket."""
    rng = random.Random(seed)
    notes = [text.split() for record in read_lines(TEAM_MEMORY) for text in record.get("observations", [])]
    words = sorted({word.lower() for note in notes for word in note if word.isalpha()})
    for number in range(observations // NOTES_PER_ENTITY):
        texts = [
            " ".join([*rng.choice(notes)[:7], *rng.choice(notes)[-6:], f"({ticket(number)}{position})"])
            for position in range(NOTES_PER_ENTITY)
        ]
        name = "-".join([*rng.sample(words, 2), str(number)])
        yield {"type": "entity", "name": name, "entityType": "service", "observations": texts}


def write_graph(path, observations, seed=0):
    """With two relations from each entity. Returns the entities' names."""
    rng, records = random.Random(seed), list(entities(observations, seed))
    names = [record["name"] for record in records]
    records += [
        {"type": "relation", "from": name, "to": other, "relationType": "uses"}
        for name in names
        for other in rng.sample(names, 2)
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return names
