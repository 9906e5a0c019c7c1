"""Django's settings. Only variables that begin with MEMORY_ count; docs/settings.md lists them."""

import os
from pathlib import Path

import django_stubs_ext

from graph.limits import CALL_BYTES
from memory_project.config import conninfo, environment
from memory_project.config.access_settings import *  # noqa: F403
from memory_project.config.version import __version__

django_stubs_ext.monkeypatch()
environment.drop_ambient_variables()
env = environment.Variables()

COMMONPLACE_VERSION = __version__
BASE_DIR = Path(__file__).resolve().parent.parent
MEMORY_HOME = environment.data_folder(env.str("MEMORY_HOME", ""))
MEMORY_CACHE = Path(env.str("MEMORY_CACHE", "") or environment.default_cache()).expanduser().resolve()

SECRET_KEY = env.str("MEMORY_SECRET_KEY", "") or environment.stored_secret_key(MEMORY_HOME)
DEBUG = env.bool("MEMORY_DEBUG", False)

# What `runmcp` loads before its handshake. Keep these quick to import, and independent of the others.
CORE_APPS = [
    "memory_project",
    "graph",
    "mcp_server",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
    "django.contrib.sessions",
]
WEB_APPS = [
    "unfold.apps.BasicAppConfig",
    "graph.admin.apps.MemoryAdminConfig",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "api",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "oauth2_provider",
    "api.oauth",
]
MEMORY_EXTRA_APPS = env.list("MEMORY_EXTRA_APPS", default=[])
INSTALLED_APPS = ALL_APPS = CORE_APPS + WEB_APPS + MEMORY_EXTRA_APPS

# Database

MEMORY_DATABASE_URL = env.str("MEMORY_DATABASE_URL", "")
MEMORY_DATABASE_DIRECT_URL = env.str("MEMORY_DATABASE_DIRECT_URL", "")
MEMORY_DATABASE_CONNECTIONS = env.int("MEMORY_DATABASE_CONNECTIONS", 16)
MEMORY_FREEZE_SECONDS = max(env.float("MEMORY_FREEZE_SECONDS", 5), 0.1)
MEMORY_POSTGRES_BIN = env.str("MEMORY_POSTGRES_BIN", "")
EMBEDDED_POSTGRES_DATA = MEMORY_HOME / "postgres"
BACKUP_FOLDER = MEMORY_HOME / "backups"
DATABASE_ROLE_DEFAULTS = {"statement_timeout": "30s", "jit": "off", "timezone": "UTC"}

_database_url = MEMORY_DATABASE_URL or conninfo.embedded(EMBEDDED_POSTGRES_DATA)
DATABASE_SERVING_CONNINFO = conninfo.for_serving(_database_url)
DATABASE_DIRECT_CONNINFO = conninfo.for_long_jobs(MEMORY_DATABASE_DIRECT_URL or _database_url)
DATABASES = {
    "default": {
        "ENGINE": "memory_project.database",
        "NAME": conninfo.database_name(DATABASE_DIRECT_CONNINFO),
    },
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Captured conversations

MEMORY_EPISODE_DAYS = env.float("MEMORY_EPISODE_DAYS", 90)
MEMORY_LLM_URL = env.str("MEMORY_LLM_URL", "")
MEMORY_LLM_MODEL = env.str("MEMORY_LLM_MODEL", "")
MEMORY_LLM_API_KEY = env.str("MEMORY_LLM_API_KEY", "")
MEMORY_LLM_SECONDS = env.float("MEMORY_LLM_SECONDS", 60)

# Embeddings

MEMORY_EMBEDDING_MODEL = env.str("MEMORY_EMBEDDING_MODEL", "") or "Xenova/all-MiniLM-L6-v2"
MEMORY_EMBEDDING_URL = env.str("MEMORY_EMBEDDING_URL", "")
# With an endpoint, a search mostly waits for its answer, so more can run at once.
MEMORY_CALLS_AT_ONCE = max(env.int("MEMORY_CALLS_AT_ONCE", 16 if MEMORY_EMBEDDING_URL else 3), 1)
MEMORY_EMBEDDING_API_KEY = env.str("MEMORY_EMBEDDING_API_KEY", "")
MEMORY_EMBEDDING_DIMENSIONS = env.int("MEMORY_EMBEDDING_DIMENSIONS", None)
MEMORY_EMBEDDING_QUERY_PREFIX = env.str("MEMORY_EMBEDDING_QUERY_PREFIX", "")
MEMORY_EMBEDDING_PASSAGE_PREFIX = env.str("MEMORY_EMBEDDING_PASSAGE_PREFIX", "")
# Search multiplies small matrices, where more threads would only spin and take memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Import

MEMORY_MEM0_API_KEY = env.str("MEMORY_MEM0_API_KEY", "")

# Tasks

MEMORY_BROKER_URL = env.str("MEMORY_BROKER_URL", "")
os.environ["CELERY_CONFIG_MODULE"] = "memory_project.worker.config"

# MCP

MEMORY_FILE_PATH = env.str("MEMORY_FILE_PATH", "")
MEMORY_DEBUG_TOOLS = env.bool("MEMORY_DEBUG_TOOLS", False)
MEMORY_MCP_LOG_FILE = env.str("MEMORY_MCP_LOG_FILE", "")
MEMORY_MCP_LOG_LEVEL = env.str("MEMORY_MCP_LOG_LEVEL", "")

# Logs and metrics

MEMORY_METRICS_TOKEN = env.str("MEMORY_METRICS_TOKEN", "")
LATENCY_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)  # seconds
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "private": {
            "class": "logging.Formatter" if DEBUG else "memory_project.config.logs.PrivateFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "memory_project.access": {"level": "INFO" if env.bool("MEMORY_ACCESS_LOG", False) else "WARNING"},
    },
}

# Web

ROOT_URLCONF = "memory_project.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "memory_project.web.middleware.OutageMiddleware",
]
DATA_UPLOAD_MAX_MEMORY_SIZE = CALL_BYTES
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "graph.admin.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
UNFOLD = {
    "SITE_TITLE": "Commonplace",
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}commonplace/icon.svg"}],
    "STYLES": [
        f"{STATIC_URL}commonplace/{name}.css" for name in ("shell", "components", "curation", "tables")
    ],
    "SCRIPTS": [f"{STATIC_URL}commonplace/shell.js"],
}
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
TIME_ZONE = "UTC"
USE_TZ = True

# REST

MEMORY_MEM0_PATH_TOKENS = env.bool("MEMORY_MEM0_PATH_TOKENS", False)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "api.errors.error_response",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Commonplace",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DESCRIPTION": "One memory for a team and its AI agents. Send a token as `Authorization: Bearer`.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PREPROCESSING_HOOKS": ["api.schema.only_v1"],
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATION_PARAMETERS": False,
    "TAGS": [{"name": name} for name in ("memory", "entities", "observations", "relations", "changes")],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
