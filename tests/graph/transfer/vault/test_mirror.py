import hashlib
import json
from io import StringIO
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.core.management import CommandError, call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from graph import curation, writes
from graph.access import local_actor
from graph.errors import Forbidden
from graph.layouts.documents import new_document, new_session
from graph.layouts.mem0 import Scope, new_memory
from graph.layouts.notes import parse_note
from graph.models import ObservationVersion
from graph.queries.snapshot import Snapshot
from graph.transfer.vault import names
from graph.transfer.vault.importing import import_folder
from graph.transfer.vault.mirror import EDITED, FOREIGN, export_folder
from graph.transfer.vault.pages import EntityPage, Fact, Link, parse_page
from tests.fixtures import create, facts, relate, store, triples
from tests.processes import eventually

LEDGER = "entities/Ledger.md"


@pytest.fixture
def mirrored(owner, folder):
    create(owner, "Ledger", "Runs on port 8081", "Owned by payments")
    create(owner, "Postgres", "Version 18\n\n  since May")
    relate(owner, "Ledger", "depends on", "Postgres", confidence=0.5)
    note(owner, "notes/Plan", "---\nstatus: draft\ntags: [q3]\n---\nMove [[Ledger]] #soon\n")
    code = new_document("print('```')\n", doc_type="code", source="src/app.py", project="shop")
    writes.remember(owner, memories=[code, new_memory("Likes tea", Scope(user_id="ann")), new_session("/x")])
    export_folder(owner, folder)
    return folder


def note(actor, path, content):
    return writes.write_notes(actor, notes=[parse_note(path, content)]).result[0]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def id_of(text):
    return ObservationVersion.objects.live().get(text=text).uid


def test_a_space_becomes_linked_markdown(owner, mirrored):
    files = contents(mirrored)

    assert files[LEDGER] == (
        "---\ncommonplace: entity\nname: Ledger\ntype: service\n---\n\n"
        f"- Runs on port 8081 ^cp-{id_of('Runs on port 8081')}\n"
        f"- Owned by payments ^cp-{id_of('Owned by payments')}\n"
        "\n## Relations\n\n- depends on [[Postgres]]\n"
    )
    assert files["notes/Plan.md"] == "---\nstatus: draft\ntags:\n- q3\n---\n\nMove [[Ledger]] #soon\n"
    assert "entities/Plan.md" not in files
    [code] = [text for path, text in files.items() if path.startswith("documents/shop/app_py~")]
    assert code.endswith("````\nprint('```')\n\n````\n")
    assert export_folder(owner, mirrored).written == 0
    assert import_folder(owner, mirrored).change is None


def test_the_mirror_follows_edits_renames_and_deletes(owner, mirrored):
    ledger = Snapshot.of(owner).entity("Ledger")
    writes.edit_entities(owner, edits=[{"id": ledger.uid, "name": "Books"}])
    writes.delete_entities(owner, names=["shop"])
    store(owner, "Postgres", "Has pgvector")

    result = export_folder(owner, mirrored)

    files = contents(mirrored)
    assert (result.written, result.removed, result.kept) == (2, 3, [])
    assert "entities/Books.md" in files
    assert LEDGER not in files
    assert "Has pgvector" in files["entities/Postgres.md"]
    assert not (mirrored / "documents").exists()


def test_an_edited_file_is_neither_overwritten_nor_removed(owner, mirrored):
    edit(mirrored / LEDGER, "8081", "9000")
    edit(mirrored / "notes/Plan.md", "Move", "Keep")
    (mirrored / "entities/Cache.md").write_text("Mine")
    before = contents(mirrored)
    store(owner, "Ledger", "New in the graph")
    create(owner, "Cache")
    writes.delete_entities(owner, names=["Plan"])

    kept = export_folder(owner, mirrored).kept

    assert sorted(kept) == [("entities/Cache.md", FOREIGN), (LEDGER, EDITED), ("notes/Plan.md", EDITED)]
    assert contents(mirrored) == before


def test_importing_takes_edits_in_beside_what_changed_in_the_graph(owner, mirrored):
    port = id_of("Runs on port 8081")
    edit(mirrored / LEDGER, "8081", "9000")
    edit(mirrored / LEDGER, f"- Owned by payments ^cp-{id_of('Owned by payments')}", "Typed by\nhand")
    edit(mirrored / LEDGER, "- depends on [[Postgres]]", "- uses [[Cache|the cache]]")
    edit(mirrored / LEDGER, "name: Ledger\ntype: service", "name: Books\ntype: system\naliases: [Ledger]")
    edit(mirrored / "notes/Plan.md", "[[Ledger]]", "[[Postgres]]")
    edit(mirrored / "entities/ann.md", "tea", "coffee")
    edit(next(mirrored.glob("documents/shop/*")), "print", "log")
    store(owner, "Ledger", "New in the graph")
    before, edited = facts(owner), contents(mirrored)

    result = import_folder(owner, mirrored)

    assert (result.problems, contents(mirrored)) == ([], edited)
    after = facts(owner)
    assert after["Books"] == ["Runs on port 9000", "New in the graph", "Typed by\nhand"]
    assert (after["ann"], after["shop"]) == (["Likes coffee"], ["log('```')\n"])
    assert id_of("Runs on port 9000") == port
    assert triples(owner) == [("Books", "uses", "Cache"), ("Plan", "links_to", "Postgres")]
    assert import_folder(owner, mirrored).change is None
    assert export_folder(owner, mirrored).kept == []
    assert "New in the graph" in (mirrored / "entities/Books.md").read_text()
    curation.revert(owner, changes=[result.change.uid])
    assert facts(owner) == before


def test_a_file_can_be_edited_and_imported_again_before_the_next_mirror(owner, mirrored):
    edit(mirrored / LEDGER, "- Runs on port 8081", "- First try\n- Runs on port 1")
    import_folder(owner, mirrored)
    edit(mirrored / LEDGER, "- First try\n- Runs on port 1", "- Second try\n- Runs on port 2")

    assert import_folder(owner, mirrored).problems == []
    assert facts(owner)["Ledger"] == ["Runs on port 2", "Owned by payments", "Second try"]


def test_an_edit_to_what_also_changed_in_the_graph_is_reported_and_left_out(owner, mirrored):
    edit(mirrored / LEDGER, "- Runs on port 8081", "- Also new\n- Runs on port 9000")
    edit(mirrored / "notes/Plan.md", "Move", "Keep")
    edit(mirrored / "entities/ann.md", "tea", "coffee")
    writes.edit_observations(owner, edits=[{"id": id_of("Runs on port 8081"), "text": "Runs on port 7000"}])
    note(owner, "notes/Plan", "Rewritten")

    result = import_folder(owner, mirrored)

    assert [path for path, why in result.problems if "also changed" in why] == [LEDGER, "notes/Plan.md"]
    after = facts(owner)
    assert after["Ledger"] == ["Runs on port 7000", "Owned by payments"]
    assert (after["Plan"], after["ann"]) == (["Rewritten"], ["Likes coffee"])


def test_a_missing_file_deletes_nothing_and_a_dry_run_changes_nothing(owner, mirrored):
    (mirrored / LEDGER).unlink()
    edit(mirrored / "entities/ann.md", "tea", "coffee")
    before = facts(owner)

    assert import_folder(owner, mirrored, dry_run=True).change.counts == {"observation": {"edited": 1}}
    assert facts(owner) == before
    assert import_folder(owner, mirrored).change.counts == {"observation": {"edited": 1}}


def test_a_mirror_imports_into_another_space_once(owner, mirrored):
    other = local_actor("other")

    assert import_folder(other, mirrored).problems == []
    assert facts(other) == facts(owner) | {"x": []}
    assert sorted(triples(other)) == sorted(triples(owner))
    assert import_folder(other, mirrored).change is None


def test_what_is_typed_into_an_entitys_page_keeps_its_lead_in_and_its_code_whole(owner, mirrored):
    typed = "**Never**\n\n- push to main\n- skip review\n\nReset with:\n```sh\n# all\n\nmake reset\n```\n"
    edit(mirrored / LEDGER, "## Relations", f"{typed}## Relations")

    import_folder(owner, mirrored)

    assert facts(owner)["Ledger"][2:] == [
        "**Never**\npush to main",
        "**Never**\nskip review",
        "Reset with:\n```sh\n# all\n\nmake reset\n```",
    ]
    assert export_folder(owner, mirrored).kept == []
    edit(mirrored / LEDGER, "8081", "9000")
    assert import_folder(owner, mirrored).change.counts == {"observation": {"edited": 1}}


@pytest.fixture
def misread(owner, folder):
    """A note that release 0.1 took in as YAML 1.1, with the manifest that it wrote."""
    uid = note(owner, "Depot", "---\nzip: 668\n---\nBy the river").uid
    export_folder(owner, folder)
    (folder / "Depot.md").write_text("---\nzip: 01234\n---\nBy the river")
    [manifest] = (Path(django_settings.MEMORY_HOME) / "mirrors").glob(
        f"*{owner.space.created_at:%S.%f}/*.json"
    )
    digest = hashlib.sha256((folder / "Depot.md").read_bytes()).hexdigest()[:32]
    seen = {"id": uid, "kind": "note", "digest": digest, "parts": {"note": "d4d6d88e185533d0e265270f"}}
    manifest.write_text(json.dumps({"format": 1, "folder": str(folder), "files": {"Depot.md": seen}}))
    return folder / "Depot.md"


def test_a_value_that_release_0_1_misread_stays_in_the_file_and_the_next_import_mends_it(owner, misread):
    assert export_folder(owner, misread.parent).unchanged == 1
    assert "01234" in misread.read_text()

    assert import_folder(owner, misread.parent).problems == []

    assert ObservationVersion.objects.live().get().metadata == {"properties": {"zip": "01234"}}
    assert import_folder(owner, misread.parent).change is None


def test_an_unedited_file_of_release_0_1_does_not_undo_a_newer_note(owner, misread):
    note(owner, "Depot", "Moved uphill")

    result = import_folder(owner, misread.parent)

    assert (result.problems, result.change) == ([], None)
    export_folder(owner, misread.parent)
    assert misread.read_text() == "Moved uphill"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("name: Ledger", "name: Postgres", "another entity"),
        ("name: Ledger", "name: [", "YAML"),
        ("Runs on port 8081", "Owned by payments", "has already"),
        ("Runs on port 8081", "", "blank"),
        ("[[Postgres]]", f"[[{'x' * 600}]]", "512"),
    ],
)
def test_an_edit_that_cannot_be_taken_in_names_its_file_and_stops_no_other(owner, mirrored, old, new, cause):
    edit(mirrored / LEDGER, old, new)
    edit(mirrored / "entities/ann.md", "tea", "coffee")

    result = import_folder(owner, mirrored)

    [(path, why)] = result.problems
    assert (path, cause in why, result.change.counts) == (LEDGER, True, {"observation": {"edited": 1}})


def test_no_name_or_path_leaves_the_folder(owner, folder, tmp_path):
    awkward = [
        "../../up",
        str(tmp_path / "abs"),
        "..",
        ".obsidian",
        "a\\b",
        "CON",
        " ",
        "é" * 500,
        "ab",
        "AB",
    ]
    for name in awkward:
        create(owner, name, "A fact")
        memories = [
            {"entity": name, "kind": kind, "source": f"{name}.md", "text": kind}
            for kind in ("note", "document")
        ]
        writes.remember(owner, memories=memories)

    result = export_folder(owner, folder)

    assert (result.written, result.kept) == (3 * len(awkward), [])
    assert list(tmp_path.iterdir()) == [folder]
    assert len({path.casefold() for path in contents(folder)}) == result.written
    assert not [part for path in contents(folder) for part in path.split("/") if part.startswith(".")]


def test_nothing_is_written_through_a_link_that_leaves_the_folder(owner, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    folder.mkdir()
    (folder / "entities").symlink_to(outside)
    create(owner, "Ledger")

    [(path, why)] = export_folder(owner, folder).kept

    assert (path, "symbolic link" in why, list(outside.iterdir())) == (LEDGER, True, [])


def test_purge_clears_the_mirror_and_keeps_other_edits(owner, mirrored):
    edit(mirrored / LEDGER, "payments", "billing")
    edit(mirrored / "notes/Plan.md", "Move", "Keep")

    curation.purge(owner, observation=id_of("Runs on port 8081"))
    curation.purge(owner, observation=id_of("Likes tea"))
    curation.purge(owner, observation=id_of("Move [[Ledger]] #soon\n"))
    curation.purge(owner, entity=Snapshot.of(owner).entity("Postgres").uid)

    everything = str(contents(mirrored))
    assert not [word for word in ("8081", "tea", "#soon", "Postgres") if word in everything]
    assert import_folder(owner, mirrored).problems == []
    assert facts(owner)["Ledger"] == ["Owned by billing"]

    (mirrored / "Mine.md").write_text("Not the mirror's")
    curation.purge(owner, space=True)
    assert [path.name for path in mirrored.iterdir()] == ["Mine.md"]


def test_only_the_command_line_reaches_folders(curator, folder):
    for reach in (export_folder, import_folder):
        with pytest.raises(Forbidden):
            reach(curator, folder)


def test_the_command_takes_its_folder_from_claude_code_plus_plus_variable(owner, folder, monkeypatch):
    create(owner, "Ledger", "A fact")
    monkeypatch.delenv("OBSIDIAN_VAULT_PATH", raising=False)
    with pytest.raises(CommandError, match="OBSIDIAN_VAULT_PATH"):
        call_command("vault")
    monkeypatch.setenv("OBSIDIAN_VAULT_PATH", str(folder))

    call_command("vault", stdout=(output := StringIO()))

    assert "1 written" in output.getvalue()
    assert list(contents(folder)) == [LEDGER]


def test_watching_mirrors_each_change(commonplace, owner, folder):
    create(owner, "Ledger", "First")
    commonplace.start("vault", folder, "--watch").wait_for("1 written")

    store(owner, "Ledger", "Second")

    eventually(lambda: "Second" in (folder / LEDGER).read_text())


pieces = st.sampled_from(
    [
        *"-* \n\t\r#^|[]%:'~/.aé\x85",
        "---",
        "## Relations",
        " ^cp-1",
        "[[a]]",
        "%20",
        ".md",
        "```",
        "<!--",
        ">",
        "1. ",
        "=",
    ]
)
texts = st.lists(pieces, max_size=8).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts, st.lists(texts, max_size=3), st.lists(st.tuples(texts, texts), max_size=2))
def test_an_entitys_page_reads_back_as_it_was_written(name, fact_texts, links):
    listed = [Fact(text, f"id {number}") for number, text in enumerate(fact_texts)]
    page = EntityPage(name, name, [name], {}, listed, [Link(*link) for link in links])

    assert parse_page(page.render({})).parts == page.parts
    assert "/" not in names.stem_for(name)
