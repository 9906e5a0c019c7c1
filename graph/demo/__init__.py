"""A fictional company's memory, written by a model."""

from pathlib import Path

TEAM_MEMORY = Path(__file__).parent / "data" / "team-memory.jsonl"
