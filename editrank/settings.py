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
EDITRANK_UNCHANGED_ROW: bool = env.bool("EDITRANK_UNCHANGED_ROW", True)
EDITRANK_DAILY_ENTRIES: int = env.int("EDITRANK_DAILY_ENTRIES", 25)
#: The site's public address, for links in mail.
EDITRANK_URL: str = env.str("EDITRANK_URL", "http://127.0.0.1:8000").rstrip("/")
_PROXIES: int = env.int("EDITRANK_PROXIES", 0)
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
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.github",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "leaderboard.middleware.CompressText",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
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
        "CONN_MAX_AGE": 600,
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
AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "allauth.account.auth_backends.AuthenticationBackend",
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "my-uploads"
LOGOUT_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "leaderboard.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*", "password2*"]
ACCOUNT_SIGNUP_REDIRECT_URL = "new-upload"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[EditRank] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "optional"  # for signing in. EDITRANK_EMAIL_CHECK is about uploading
ACCOUNT_SESSION_REMEMBER = True
ALLAUTH_TRUSTED_PROXY_COUNT = _PROXIES
SOCIALACCOUNT_PROVIDERS = {}
if _github := env.str("EDITRANK_GITHUB_CLIENT_ID", ""):
    _app = {"client_id": _github, "secret": env.str("EDITRANK_GITHUB_SECRET")}
    SOCIALACCOUNT_PROVIDERS["github"] = {"APPS": [_app], "SCOPE": ["user:email"]}

globals().update(env.email_url_config(env.str("EDITRANK_MAIL_URL", "") or "consolemail://"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("EDITRANK_MAIL_FROM", "EditRank <editrank@localhost>")
# Mail that only goes to the console reaches nobody but the operator, so by default it holds nobody up.
EDITRANK_EMAIL_CHECK: bool = env.bool("EDITRANK_EMAIL_CHECK", bool(env.str("EDITRANK_MAIL_URL", "")))

# Rate limits count in the default one, so all web processes must share it.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": str(EDITRANK_DATA / "cache"),
        "OPTIONS": {"MAX_ENTRIES": 3000},
    },
    "pages": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "TIMEOUT": 3600},
}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "leaderboard.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticatedOrReadOnly"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["leaderboard.api.conventions.SmallJSONParser"],
    "DEFAULT_PAGINATION_CLASS": "leaderboard.api.conventions.Pagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_CLASSES": [
        "rest_framework.throttling.AnonRateThrottle",
        "rest_framework.throttling.UserRateThrottle",
    ],
    "DEFAULT_THROTTLE_RATES": {
        "anon": "120/min",
        "user": "600/min",
        "upload": "60/hour",
        "explain": "30/hour",
        "export": "60/hour",
        "glance": "120/hour",
        "password": "10/hour",
        "report": "20/hour",
    },
    "EXCEPTION_HANDLER": "leaderboard.api.conventions.handle_exception",
    "COERCE_DECIMAL_TO_STRING": False,
    "NUM_PROXIES": _PROXIES,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "EditRank",
    "VERSION": "1",
    "DESCRIPTION": "Reading needs no account. For the rest, make a token on your account page.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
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
