"""The embedded Postgres: its programs, and the server that they run."""
