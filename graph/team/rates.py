"""Rate limits that hold across processes. A window opens at a key's first use, and is counted in Postgres."""

import math
import threading
import time
from dataclasses import dataclass
from hashlib import sha256

from django.db import connection

from graph.errors import RateLimited
from graph.models import RateWindow

# A process reserves a hundredth of a large limit at a time, so that most calls write nothing.
RESERVATIONS_PER_WINDOW = 100

RESERVE = """
    INSERT INTO graph_ratewindow AS w (key, used, ends_at)
    VALUES (%(key)s, %(calls)s, statement_timestamp() + make_interval(secs => %(seconds)s))
    ON CONFLICT (key) DO UPDATE SET
        used = excluded.used + CASE WHEN w.ends_at > statement_timestamp() THEN w.used ELSE 0 END,
        ends_at = CASE WHEN w.ends_at > statement_timestamp() THEN w.ends_at ELSE excluded.ends_at END
    RETURNING used - %(calls)s, extract(epoch FROM ends_at - statement_timestamp())::float
"""
CLEAR_ENDED = """
    DELETE FROM graph_ratewindow WHERE key IN
        (SELECT key FROM graph_ratewindow WHERE ends_at < statement_timestamp() FOR UPDATE SKIP LOCKED)
"""

_lock = threading.Lock()
_reserved: dict[str, tuple[int, float]] = {}  # key: calls left, and when their window ends


@dataclass(frozen=True)
class Rate:
    calls: int
    seconds: int
    unit: str  # completes "The limit is 10 …"

    def spend(self, subject: object) -> None:
        """Count one use by a token, a user or an address. Past the limit, raise `RateLimited`."""
        key = self._key(subject)
        if not self.calls or _take_reserved(key):
            return
        wanted = max(1, self.calls // RESERVATIONS_PER_WINDOW)
        with connection.cursor() as cursor:
            cursor.execute(RESERVE, {"key": key, "calls": wanted, "seconds": self.seconds})
            used_before, seconds_left = cursor.fetchone()
            if not used_before:
                cursor.execute(CLEAR_ENDED)
        granted = min(wanted, self.calls - used_before)
        if granted < 1:
            raise RateLimited(f"{self.calls:,} {self.unit}", math.ceil(seconds_left))
        if granted > 1:
            _add_reserved(key, granted - 1, time.monotonic() + seconds_left)

    def forgive(self, subject: object) -> None:
        RateWindow.objects.filter(key=self._key(subject)).delete()

    def _key(self, subject: object) -> str:
        """Hashed, since what is typed as a user's name is sometimes their password."""
        return sha256(ascii((self.unit, subject)).encode()).hexdigest()


def _take_reserved(key: str) -> bool:
    with _lock:
        left, ends = _reserved.pop(key, (0, 0))
        if time.monotonic() >= ends:
            return False
        if left > 1:
            _reserved[key] = left - 1, ends
        return True


def _add_reserved(key: str, calls: int, ends: float) -> None:
    with _lock:
        left, _ = _reserved.get(key, (0, 0))  # another thread may have reserved meanwhile
        _reserved[key] = left + calls, ends
