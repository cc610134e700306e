"""All settings, read from the environment. docs/configuration.md lists the variables."""

import os
from pathlib import Path

import django_stubs_ext
import environ

from editrank import data_folder

django_stubs_ext.monkeypatch()
env = environ.Env()

# A wheel carries templates/ and static/ inside this package; a checkout keeps them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

EDITRANK_DATA: Path = data_folder.prepare(Path(env.str("EDITRANK_DATA", "") or "~/.editrank"))
EDITRANK_JUDGE: str = env.str("EDITRANK_JUDGE", "")
EDITRANK_STARTER: bool = env.bool("EDITRANK_STARTER", True)
# Every time-out of the queue derives from this one number (judging/policy.py).
EDITRANK_LEASE_SECONDS: float = env.float("EDITRANK_LEASE_SECONDS", 30.0)
EDITRANK_MAX_UPLOAD_MB: int = env.int("EDITRANK_MAX_UPLOAD_MB", 8000)
# Backends read their own variables from here, so that a new backend needs no new setting.
EDITRANK_BACKEND_OPTIONS: dict[str, str] = {
    name: value for name, value in os.environ.items() if name.startswith("EDITRANK_") and value
}

SECRET_KEY = env.str("EDITRANK_SECRET_KEY", "") or data_folder.secret_key(EDITRANK_DATA)
DEBUG = env.bool("EDITRANK_DEBUG", False)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("EDITRANK_HOSTS", default=[])]
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in env.list("EDITRANK_HOSTS", default=[])]

INSTALLED_APPS = [
    "leaderboard",
    "judging",
    "benchmarks",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "leaderboard.middleware.limit_request_size",
]
ROOT_URLCONF = "editrank.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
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

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": EDITRANK_DATA / "editrank.sqlite3",
        # Without IMMEDIATE, concurrent read-then-write transactions fail whatever the time-out.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        # Names are content hashes or random, so writing one again only completes an interrupted write.
        "OPTIONS": {"allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}
MEDIA_ROOT = EDITRANK_DATA / "files"
FILE_UPLOAD_TEMP_DIR = EDITRANK_DATA / "tmp"
STATIC_URL = "/static/"
STATIC_ROOT = EDITRANK_DATA / "static"
STATICFILES_DIRS = [_ASSETS / "static"]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.FileSystemFinder",
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "editrank.finders.PlotlyFinder",
]

AUTH_USER_MODEL = "leaderboard.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "my-uploads"
LOGOUT_REDIRECT_URL = "home"
TIME_ZONE = "UTC"

CELERY_BROKER_URL = "filesystem://localhost"
CELERY_BROKER_TRANSPORT = "editrank.broker:Transport"
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "data_folder_in": str(EDITRANK_DATA / "queue"),
    "data_folder_out": str(EDITRANK_DATA / "queue"),
    "polling_interval": 0.25,
}
CELERY_TASK_ROUTES = {
    "judging.*": {"queue": "judge"},
    "leaderboard.tasks.advance_upload": {"queue": "intake"},
    "leaderboard.*": {"queue": "curation"},
}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_REDIRECT_STDOUTS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {message}", "style": "{", "datefmt": "%H:%M:%S"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        **{name: {"level": "INFO"} for name in ("benchmarks", "judging", "leaderboard")},
    },
}
