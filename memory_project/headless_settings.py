"""For a process that serves no pages. It starts half a second sooner."""

from memory_project.settings import *  # noqa: F403
from memory_project.settings import CORE_APPS

INSTALLED_APPS = CORE_APPS
