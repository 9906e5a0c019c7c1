"""A call of every tool, on the graph that `filling` makes."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.benchmarks.graphs import DATA, read_lines, ticket

QUESTIONS = [item["question"] for item in read_lines(DATA / "team-questions.jsonl")]


def one_round(call, names, rng):
    """`call(tool, arguments, note)` makes a call and returns its result. What is stored is deleted again."""
    number, question = rng.randrange(len(names)), rng.choice(QUESTIONS)
    name, fresh = names[number], uuid4().hex
    _reads(call, name, f"{ticket(number)}3", question, other=rng.choice(names))
    _writes(call, name, fresh)
    _documents(call, question, fresh)
    _giants(call, name, question, fresh)


def _reads(call, name, word, question, other):
    a_day_ago = datetime.now(UTC) - timedelta(days=1)
    call("recall", {"query": question})
    call("recall", {"query": word}, "an identifier")
    call("recall", {"query": question, "entity": name}, "in one entity")
    call("recall", {"query": question, "entity_type": "service"}, "a wide filter")
    call("recall", {"query": question, "as_of": a_day_ago.isoformat()}, "a day ago")
    call("explore", {"entity": name, "depth": 2})
    call("explore", {"entity": name, "to": other}, "a path")
    call("briefing", {})
    call("briefing", {"topic": question}, "a topic")
    call("read_graph", {})
    call("read_graph", {"limit": 20}, "a page")
    call("search_nodes", {"query": word})
    call("search_nodes", {"query": "the"}, "a common word")
    call("open_nodes", {"names": [name]})
    call("search_with_relationships", {"query": word})
    call("get_entity_history", {"entityName": name})
    call("get_graph_at_time", {"timestamp": int(a_day_ago.timestamp() * 1000)}, "a day ago")
    call("semantic_search", {"query": question})
    call("get_entity_embedding", {"entity_name": name})
    call("force_generate_embedding", {"entity_name": name})
    for tool in (
        *("get_graph_summary", "get_storage_status", "get_decayed_graph"),
        *("debug_embedding_config", "diagnose_vector_search", "memory_stats"),
    ):
        call(tool, {})


def _writes(call, name, fresh):
    relation = {"from": name, "to": fresh, "relationType": "feeds"}
    stored = call("remember", {"memories": [{"text": f"Is paged at night ({fresh})", "entity": name}]})
    call("forget", {"ids": [stored["memories"][0]["id"]]})
    call("add_observations", {"observations": [{"entityName": name, "contents": [fresh]}]})
    call("delete_observations", {"deletions": [{"entityName": name, "observations": [fresh]}]})
    call("create_entities", {"entities": [{"name": fresh, "entityType": "job", "observations": ["Is new"]}]})
    call("create_relations", {"relations": [relation]})
    call("update_relation", {"relation": relation | {"strength": 0.5}})
    call("get_relation", relation)
    call("get_relation_history", relation)
    call("delete_relations", {"relations": [relation]})
    call("delete_entities", {"entityNames": [fresh]})


def _documents(call, question, fresh):
    call("add_memory", {"content": f"Prefers tea ({fresh})", "user_id": "ann"})
    call("search_memories", {"query": question, "user_id": "ann"})
    memories = call("get_memories", {"user_id": "ann"})
    call("delete_memory", {"memory_id": memories["results"][0]["id"]})
    document = call("memory_store", {"content": f"A guide to {fresh}", "type": "note", "source": "wiki"})
    call("memory_search", {"query": question})
    call("memory_list", {})
    call("memory_recall", {"id": document["id"]})
    call("memory_delete", {"id": document["id"]})
    call("session_save", {"project_path": "/web", "context": {"task": fresh}})
    call("session_restore", {})
    call("vault_write", {"path": "plan", "content": fresh})
    call("vault_read", {"path": "notes/plan"})


def _giants(call, name, question, fresh):
    """The hub has 10,000 facts and 10,000 relations. The counter's one fact has 1,000 versions."""
    call("open_nodes", {"names": ["hub"]}, "the hub")
    call("explore", {"entity": "hub"}, "the hub")
    call("explore", {"entity": "hub", "to": name}, "a path from the hub")
    call("recall", {"query": f"In hub: {question}"}, "naming the hub")
    stored = call("remember", {"memories": [{"text": fresh, "entity": "hub"}]}, "on the hub")
    call("forget", {"ids": [stored["memories"][0]["id"]]}, "on the hub")
    call("get_entity_history", {"entityName": "hub"}, "the hub")
    call("get_entity_history", {"entityName": "counter"}, "1,000 versions")
