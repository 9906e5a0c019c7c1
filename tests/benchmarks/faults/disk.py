"""A small disk that can be filled: a tmpfs in a temporary folder."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

SIZE, ROOM_FOR_BALLAST = 2**30, 2**25


@contextmanager
def small_disk():
    """Yields its folder. Only root may mount one; for others it is a plain folder."""
    with tempfile.TemporaryDirectory(prefix="commonplace-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={SIZE}", "tmpfs", folder]
        mounted = subprocess.run(mount, capture_output=True, check=False).returncode == 0
        try:
            yield Path(folder)
        finally:
            if mounted:
                subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    """It shrinks first, since a gigabyte of ballast would take long to write."""
    assert disk.is_mount(), "This would fill a real disk."
    _resize(disk, shutil.disk_usage(disk).used + ROOM_FOR_BALLAST)
    try:
        with tempfile.TemporaryFile(buffering=0, dir=disk) as ballast:
            with suppress(OSError):
                while True:
                    ballast.write(bytes(2**20))
            yield
    finally:
        _resize(disk, SIZE)


def _resize(disk, size):
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)
