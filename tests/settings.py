"""The product's settings, on a temporary MEMORY_HOME: tests never see the user's data or servers."""

import atexit
import os
import shutil
import tempfile

KEPT_VARIABLES = {"MEMORY_CACHE", "MEMORY_POSTGRES_BIN"}

for name in set(os.environ) - KEPT_VARIABLES:
    if name.startswith("MEMORY_"):
        del os.environ[name]
os.environ["MEMORY_HOME"] = tempfile.mkdtemp(prefix="commonplace-test-")
atexit.register(shutil.rmtree, os.environ["MEMORY_HOME"], ignore_errors=True)

from memory_project.settings import *  # noqa: E402, F403

MEMORY_RATE_LIMIT = 0  # its counting would show in tests that count queries
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
