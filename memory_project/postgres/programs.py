"""Finds Postgres's programs, and downloads conda-forge's build of them the first time."""

import asyncio
import shutil
import sys
from pathlib import Path

from django.conf import settings

from memory_project.errors import StartupError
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
                _download(major_version, prefix)
                complete.touch()
    return prefix / "bin"


def _download(major_version: int, prefix: Path) -> None:
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    print(f"Downloading Postgres {major_version} and pgvector (about 40 MB) to {prefix}", file=sys.stderr)
    try:
        asyncio.run(_install([f"postgresql {major_version}.*", "pgvector >=0.8"], prefix))
    except (GatewayError, InstallerError, SolverError) as error:
        raise StartupError(
            f"Postgres could not be downloaded from conda-forge ({str(error).splitlines()[0]}). "
            "With no network, set MEMORY_POSTGRES_BIN or MEMORY_DATABASE_URL."
        ) from error


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler

    downloads = prefix.with_suffix(".downloads")
    packages = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())
    shutil.rmtree(downloads)
