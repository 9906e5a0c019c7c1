"""Django's settings. Only variables that begin with MEMORY_ count; docs/settings.md lists them."""

from pathlib import Path

import django_stubs_ext
import environ
import platformdirs
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from memory_project import environment

django_stubs_ext.monkeypatch()
environment.drop_ambient_variables()
env = environ.Env()

BASE_DIR = Path(__file__).resolve().parent.parent
MEMORY_HOME = (
    Path(env.str("MEMORY_HOME", "") or platformdirs.user_data_path("commonplace")).expanduser().resolve()
)
MEMORY_CACHE = Path(env.str("MEMORY_CACHE", "") or environment.default_cache()).expanduser().resolve()

SECRET_KEY = env.str("MEMORY_SECRET_KEY", "") or environment.stored_secret_key(MEMORY_HOME)
DEBUG = env.bool("MEMORY_DEBUG", False)

INSTALLED_APPS = [
    "memory_project",
    "graph",
    "mcp_server",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

# Database

MEMORY_DATABASE_URL = env.str("MEMORY_DATABASE_URL", "")
MEMORY_POSTGRES_BIN = env.str("MEMORY_POSTGRES_BIN", "")
EMBEDDED_POSTGRES_DATA = MEMORY_HOME / "postgres"

DATABASE_CONNINFO = MEMORY_DATABASE_URL or make_conninfo(
    host=str(environment.socket_folder(EMBEDDED_POSTGRES_DATA)), user="commonplace", dbname="postgres"
)
# For LISTEN, elections and long jobs, which cannot go through PgBouncer.
DATABASE_DIRECT_CONNINFO = make_conninfo(
    env.str("MEMORY_DATABASE_DIRECT_URL", "") or DATABASE_CONNINFO, connect_timeout=2
)
_database = conninfo_to_dict(DATABASE_CONNINFO)
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _database.pop("dbname"),
        "OPTIONS": _database,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Web

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("MEMORY_ALLOWED_HOSTS", default=[])]
ROOT_URLCONF = "memory_project.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
USE_TZ = True
