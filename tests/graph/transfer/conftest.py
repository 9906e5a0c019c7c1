import pytest

from graph.transfer.importing import import_path
from tests.graph.transfer.samples import as_bytes


@pytest.fixture
def bring(owner, tmp_path):
    """Imports bytes, text or a list of JSON Lines records from a file, and returns the report."""

    def run(content, actor=owner, name="memory.jsonl", **options):
        (path := tmp_path / name).write_bytes(as_bytes(content))
        return import_path(actor, path, **options)

    return run
