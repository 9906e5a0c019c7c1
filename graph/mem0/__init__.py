"""Mem0's memories, kept as observations of their user."""
