"""Folders of notes that no mirror wrote."""

import pytest

from graph import writes
from graph.errors import InvalidInput
from graph.layouts.documents import new_code_file, new_document
from graph.models import SecretPolicy
from graph.transfer.vault.importing import import_folder
from graph.transfer.vault.mirror import export_folder
from tests.fixtures import configure, facts, triples


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_any_obsidian_folder_imports_however_it_was_saved(owner, folder, encoding, newline):
    files = {
        "Projects/C# tips.md": "---\ntags: code # mine\n---\nSee [[inbox]]\n",
        "Inbox.md": "",
        "templates/Daily.md": "{{date}}",
        ".obsidian/notes.md": "settings",
        "photo.png": "",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding, newline=newline)

    assert import_folder(owner, folder).files == 2
    assert facts(owner) == {"Inbox": [""], "C# tips": ["See [[inbox]]\n"]}
    assert triples(owner) == [("C# tips", "links_to", "Inbox")]
    assert import_folder(owner, folder).change is None
    result = export_folder(owner, folder)
    assert (result.written, result.unchanged, result.kept) == (0, 2, [])


def test_markdown_of_any_suffix_is_a_note_and_other_files_are_pointed_out(owner, folder, tmp_path):
    folder.mkdir()
    for name in ("UP.MD", "n.markdown", "Node.js.md", "quote.pdf"):
        (folder / name).write_text("![[Node.js]] [[quote.pdf]]" if name == "UP.MD" else "Text")
    (folder / "shared").symlink_to(tmp_path)

    result = import_folder(owner, folder)

    assert facts(owner).keys() == {"UP", "n", "Node.js"}
    assert triples(owner) == [("UP", "links_to", "Node.js")]
    assert result.warnings == ["Skipped as templates or not Markdown: 1 file, such as 'quote.pdf'."]
    assert result.problems == [("shared", "It is a symbolic link to a folder.")]
    assert export_folder(owner, folder).unchanged == 3


def test_a_copy_that_claude_code_plus_plus_kept_of_a_document_is_not_imported_again(owner, folder):
    documents = [
        new_document("Use UTC", doc_type="note", source="chat"),
        new_code_file("a = 1", project="p", path="a.py"),
    ]
    uid = writes.remember(owner, memories=documents).result.memories[0].observation.uid
    folder.mkdir()
    (folder / f"{uid}.md").write_text("---\ntype: note\n---\nUse UTC\n")
    (folder / "a.md").write_text("---\noriginal_file: a.py\n---\n```python\na = 1\n```\n")
    (folder / "b.md").write_text("---\noriginal_file: a.py\n---\nRewritten in Obsidian")

    assert import_folder(owner, folder).change.counts["observation"] == {"created": 1}
    assert facts(owner)["b"] == ["Rewritten in Obsidian"]


def test_each_bad_file_is_reported_and_the_rest_go_in(owner, folder, tmp_path):
    configure(owner, secret_policy=SecretPolicy.REFUSE)
    folder.mkdir()
    (tmp_path / "outside.md").write_text("Private")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    (folder / "good.md").write_text("Fine")
    (folder / "huge.md").write_text("x " * 2**20)
    (folder / "key.md").write_text("sk-ant-api03-" + "a" * 50)
    (folder / "latin.md").write_bytes("café au lait".encode("latin-1"))
    (folder / "nul.md").write_text("text\0tail")

    problems = dict(import_folder(owner, folder).problems)

    assert facts(owner) == {"good": ["Fine"]}
    causes = {"huge": "1 MiB", "key": "credential", "latin": "UTF-8", "link": "symbolic link", "nul": "NUL"}
    assert list(problems) == [f"{name}.md" for name in causes]
    assert all(cause in problems[f"{name}.md"] for name, cause in causes.items())


def test_a_folder_with_no_notes_is_refused(owner, tmp_path):
    with pytest.raises(InvalidInput, match="no Markdown notes"):
        import_folder(owner, tmp_path)
