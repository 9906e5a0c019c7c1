from django.db import OperationalError


class StartupError(OperationalError):
    """The database cannot be made ready. The message says why, and what to do."""
