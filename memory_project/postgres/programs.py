"""Finds Postgres's programs, and downloads conda-forge's build of them the first time."""

import asyncio
import shutil
import sys
from pathlib import Path

from django.conf import settings

from memory_project.postgres.locks import exclusive_lock

DEFAULT_MAJOR_VERSION = 18


def programs_folder(major_version: int = DEFAULT_MAJOR_VERSION) -> Path:
    if settings.MEMORY_POSTGRES_BIN:
        return Path(settings.MEMORY_POSTGRES_BIN).expanduser().resolve()
    prefix = settings.MEMORY_CACHE / f"postgres-{major_version}"
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with exclusive_lock(prefix.with_suffix(".lock")):
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(major_version, prefix))
                complete.touch()
    return prefix / "bin"


async def _download(major_version: int, prefix: Path) -> None:
    import rattler

    print(f"Downloading Postgres {major_version} and pgvector to {prefix}", file=sys.stderr)
    downloads = prefix.with_suffix(".downloads")
    packages = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major_version}.*", "pgvector >=0.8"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)
    shutil.rmtree(downloads)
