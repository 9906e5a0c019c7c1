"""Compares what the writers were told with the tables, which it reads without the product's code."""

from collections import defaultdict

from tests.benchmarks.faults.agents import NO_ANSWER
from tests.benchmarks.faults.writers import ACKNOWLEDGED

# The connection broke, perhaps just after the commit. After any other error, nothing is written.
IN_DOUBT = (NO_ANSWER, "STORE_UNAVAILABLE")
EXPECTED = (*ACKNOWLEDGED, *IN_DOUBT, "STORE_FULL")

# Each row that a change made or retired, in all history.
PARTS = """
    WITH parts (sequence, part, value) AS (
        SELECT made_by_id, 'text', text FROM graph_observationversion
        UNION ALL SELECT made_by_id, 'id', uid FROM graph_observationversion
        UNION ALL SELECT retired_by_id, 'retired', uid FROM graph_observationversion
        UNION ALL SELECT made_by_id, 'passage', text FROM graph_passage
        UNION ALL SELECT made_by_id, 'entity', name FROM graph_entityversion WHERE name ~ '^w\\d'
        UNION ALL SELECT made_by_id, 'relation', relation_type FROM graph_relationversion
    )
    SELECT c.id, part, value FROM graph_change c LEFT JOIN parts USING (sequence)
    WHERE space_id = (SELECT id FROM graph_space WHERE slug = %s)
"""
LACKING_VECTORS = """
    SELECT count(*) FROM graph_passage p
    WHERE NOT EXISTS (SELECT FROM graph_embedding WHERE passage_id = p.id)
"""


def problems(database, space, writes):
    changes = _changes_by_mark(database, space)
    found = [f"{write}: {problem}" for write in writes if (problem := _judge(write, changes[write.mark]))]
    strays = changes.keys() - {write.mark for write in writes}
    return found + [f"Nobody wrote {changes[mark]}" for mark in strays]


def lacking_vectors(database):
    return database.execute(LACKING_VECTORS).fetchone()[0]


def _changes_by_mark(database, space):
    changes, by_mark = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for change, part, value in database.execute(PARTS, [space]):
        changes[change][part].append(value)
    for parts in changes.values():
        by_mark[parts["text"][0].split()[0] if parts["text"] else None].append(dict(parts))
    return by_mark


def _judge(write, changes):
    if write.outcome not in EXPECTED:
        return "an unexpected answer"
    if not changes:
        return "lost" if write.outcome in ACKNOWLEDGED else None
    if len(changes) > 1:
        return "doubled"
    if write.outcome not in (*ACKNOWLEDGED, *IN_DOUBT):
        return "applied, though refused"
    [parts] = changes
    whole = {
        "text": write.texts,
        "passage": write.texts,
        "id": write.ids or parts["id"],
        "retired": [write.replaces] if write.replaces else [],
        "entity": [] if write.is_document else [write.mark],
        "relation": [] if write.is_document else ["uses"],
    }
    is_whole = all(sorted(parts.get(part, [])) == sorted(values) for part, values in whole.items())
    return None if is_whole else f"half applied, as {parts}"
