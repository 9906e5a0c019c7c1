"""The Django database backend, its pool, and what keeps the schema and the backups."""
