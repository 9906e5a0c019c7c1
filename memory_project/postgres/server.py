"""One Postgres server, shared by all the processes that use a data folder.

Three file locks coordinate them. The kernel drops a lock when its holder dies, so none goes stale:

- `control` is held while a process starts or stops the server;
- `users` is shared by the processes that need it, and whoever can take it alone is the last;
- `alive` is held by the server's own processes.
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psycopg
from psycopg import pq
from psycopg.errors import ConnectionTimeout

from graph.lib.readiness import StartupError
from memory_project.config import conninfo
from memory_project.config.environment import is_root, socket_folder
from memory_project.postgres.locks import exclusive_lock, shared_lock, try_exclusive_lock
from memory_project.postgres.programs import DEFAULT_MAJOR_VERSION, programs_folder

PATIENCE_SECONDS = 300  # recovery after a crash replays the write-ahead log
POLL_SECONDS = 0.02
PING_SECONDS = 3
CONFIGURATION = {
    "listen_addresses": "",
    "unix_socket_directories": ".",  # the data folder, which only its owner can enter
    "max_connections": "300",
    "shared_buffers": "512MB",  # taken only as it is used; search reads 3 KB a note at random
    "shared_preload_libraries": "pg_prewarm",  # refills them after a start, which each session may bring
    "random_page_cost": "1.1",
    # Statements and the details of errors hold memory text.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
# On macOS, Postgres's default way to sync leaves a commit in the drive's cache, which a power cut empties.
MACOS_CONFIGURATION = {"wal_sync_method": "fsync_writethrough"}


class EmbeddedPostgres:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.log = data.with_suffix(".log")
        self.conninfo = conninfo.embedded(data)
        self._users: IO[str] | None = None
        self._left = False
        self._joining = threading.Lock()

    def join(self) -> None:
        """Count this process as a user, and start the server if it is not running."""
        with self._joining:
            if self._left:  # a background thread must not bring back what the process stopped on its way out
                raise StartupError("This process is shutting down.")
            if self._users is None:
                self._users = shared_lock(self._lock_file("users"))
        if self.answers():  # Without the `control` lock, which a frozen process would keep.
            return
        with exclusive_lock(self._lock_file("control")):
            if not self.data.exists():
                self._create()
            self._link_socket()
            if not self._left:  # creating takes seconds, and `leave` does not wait for that
                self._start()

    def leave(self) -> None:
        """Stop the server, unless another process still uses it."""
        self._left = True
        users, self._users = self._users, None
        if users is None or not self.data.exists():
            return
        with exclusive_lock(self._lock_file("control")), users:
            if try_exclusive_lock(users):
                self._stop()

    @property
    def major_version(self) -> int:
        version = self.data / "PG_VERSION"
        return int(version.read_text()) if version.exists() else DEFAULT_MAJOR_VERSION

    @property
    def pid(self) -> int:
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def answers(self) -> bool:
        """Raises ConnectionTimeout if the server is there but frozen."""
        # A ping would stop all of this process's threads for as long as it waits.
        try:
            psycopg.connect(self.conninfo, connect_timeout=PING_SECONDS).close()
        except ConnectionTimeout:
            raise ConnectionTimeout(
                "Postgres does not answer. Is it stopped, or is its machine overloaded?"
            ) from None
        except psycopg.OperationalError:  # Only a ping tells a full server from one that is not up.
            return pq.PGconn.ping(f"{self.conninfo} connect_timeout={PING_SECONDS}".encode()) == pq.Ping.OK
        return True

    def is_alive(self) -> bool:
        with self._lock_file("alive").open("a") as alive:
            return not try_exclusive_lock(alive)

    def _lock_file(self, name: str) -> Path:
        return self.data.with_suffix(f".{name}.lock")

    def _create(self) -> None:
        """Build the data folder under another name, so that an interruption leaves no half-made one."""
        print(f"Creating the database in {self.data}", file=sys.stderr)
        draft = self.data.with_suffix(".new")
        # Under the C locale, text search would not know which non-ASCII characters are letters.
        ctype = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        arguments = [
            f"--username={conninfo.EMBEDDED_USER}",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            f"--lc-ctype={ctype}",
        ]
        with exclusive_lock(self._lock_file("alive")) as alive:  # waits for the initdb of a killed process
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(mode=0o700)
            initdb = self._spawn("initdb", draft, arguments, stdout=subprocess.PIPE, pass_fds=[alive])
        output, _ = initdb.communicate()
        if initdb.returncode:
            raise StartupError(f"Could not create the database in {self.data}:\n{output}")
        draft.rename(self.data)

    def _link_socket(self) -> None:
        link = socket_folder(self.data)
        if link == self.data:
            return
        link.parent.mkdir(mode=0o700, exist_ok=True)
        if link.parent.lstat().st_uid != os.geteuid():
            raise StartupError(f"{link.parent} belongs to another user. Remove it, or shorten MEMORY_HOME.")
        with suppress(FileExistsError):
            link.symlink_to(self.data)

    def _start(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        launched = None
        while not self.answers():
            if not self.is_alive():
                if launched:
                    raise StartupError(f"Postgres did not start. {self.log} ends:\n{self._end_of_log()}")
                launched = self._launch()
            if time.monotonic() > deadline:
                raise StartupError(f"Postgres does not answer. {self.log} ends:\n{self._end_of_log()}")
            time.sleep(POLL_SECONDS)

    def _launch(self) -> subprocess.Popen[str]:
        # No server is alive, but Postgres would trust these files if their process id is in use again.
        for stale in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            (self.data / stale).unlink(missing_ok=True)
        configuration = CONFIGURATION | (MACOS_CONFIGURATION if sys.platform == "darwin" else {})
        arguments = [f"--{name}={value}" for name, value in configuration.items()]
        with exclusive_lock(self._lock_file("alive")) as alive, self.log.open("a") as log:
            server = self._spawn(
                "postgres", self.data, arguments, stdout=log, pass_fds=[alive], start_new_session=True
            )
        threading.Thread(target=server.wait, name="postgres-reaper", daemon=True).start()
        return server

    def _stop(self) -> None:
        if self.is_alive():
            with suppress(FileNotFoundError, ProcessLookupError):
                os.kill(self.pid, signal.SIGINT)  # Postgres's fast shutdown
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def _spawn(self, program: str, data: Path, arguments: list[str], **options: Any) -> subprocess.Popen[str]:
        path = data
        if is_root():  # which Postgres refuses to be
            owner = _unprivileged_owner(data)
            options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
            if sys.platform == "linux":
                # Reaches the folder without passing through its parents, which that user may not enter.
                path = Path("/proc/self/cwd")
        try:
            return subprocess.Popen(
                [programs_folder(self.major_version) / program, "-D", path, *arguments],
                cwd=data,
                env={"PATH": os.defpath, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                text=True,
                **options,
            )
        except OSError as error:
            hint = " Under root, Postgres runs as `nobody`, who must be able to read it." if is_root() else ""
            raise StartupError(
                f"Cannot use {error.filename}: {error.strerror}. "
                f"MEMORY_CACHE or MEMORY_POSTGRES_BIN says where Postgres's programs are.{hint}"
            ) from error

    def _end_of_log(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])


def _unprivileged_owner(data: Path) -> os.stat_result:
    """Hand a data folder that belongs to root over to `nobody`."""
    if data.stat().st_uid == 0:
        nobody = pwd.getpwnam("nobody")
        for path in [*data.rglob("*"), data]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    return data.stat()
