from django.db import OperationalError


class StartupError(OperationalError):
    """The database is not ready, though nothing says it is out of reach. The message says what to do."""


class DatabaseBusy(OperationalError):
    """All of this process's connections stayed in use for as long as a request may wait."""
