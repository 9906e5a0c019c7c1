"""Typed documents, source files and saved sessions, kept as observations of their project."""
