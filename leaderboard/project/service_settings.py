"""The settings of the database, the broker and the files: in the data folder, or on servers that machines share."""

import secrets
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

_REDIS_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}


def prepare_data_folder(folder: Path) -> Path:
    """Create the data folder and its subfolders if needed, and return its absolute path."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("queue", "static", "tmp"):
            (folder / name).mkdir(exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"EDITRANK_DATA: cannot write to {folder}: {error.strerror}.") from error
    return folder


def secret_key(folder: Path) -> str:
    """The installation's own key, made on first use."""
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def database_settings(url: str, folder: Path, lease_seconds: float) -> dict[str, Any]:
    """PostgreSQL at that address, or SQLite in the data folder if the address is empty."""
    if not url:
        # Without IMMEDIATE, concurrent read-then-write transactions fail whatever the time-out.
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
        name = folder / "editrank.sqlite3"
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "CONN_MAX_AGE": 600, "OPTIONS": options}
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://, or be unset for SQLite.")

    from_url = environ.Env.db_url_config(url)
    default_options = {
        "connect_timeout": 5,
        # A server that has vanished is noticed within half a minute.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 3,
        "tcp_user_timeout": 25_000,
        # A worker that stalls inside a transaction loses its locks, as it loses its lease.
        "options": f"-c idle_in_transaction_session_timeout={max(20, round(lease_seconds))}s -c jit=off",
    }
    options = default_options | from_url.get("OPTIONS", {})
    return {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **from_url, "OPTIONS": options}


def storage_settings(bucket: str, url: str) -> dict[str, Any]:
    """An S3 bucket, or the data folder if none is named. `bucket` may end in a slash and a folder inside it."""
    if not bucket:
        return {"BACKEND": "benchmarks.storage.Folder"}
    name, _, location = bucket.partition("/")
    options = {"bucket_name": name, "location": location, "endpoint_url": url or None}
    return {"BACKEND": "benchmarks.bucket.Bucket", "OPTIONS": options}


def checked_redis_url(url: str) -> str:
    if url and not url.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured("CELERY_BROKER_URL must start with redis:// or rediss://, or be unset.")
    return url


def broker_settings(redis: str, folder: Path) -> dict[str, Any]:
    """Celery's settings for Redis at that address, or for messages in the data folder if the address is empty."""
    if redis:
        options = _REDIS_TIMEOUTS | {"socket_keepalive": True, "max_retries": 0}
        return {"CELERY_BROKER_URL": redis, "CELERY_BROKER_TRANSPORT_OPTIONS": options}
    folders = dict.fromkeys(("data_folder_in", "data_folder_out"), str(folder / "queue"))
    return {
        "CELERY_BROKER_URL": "filesystem://localhost",
        "CELERY_BROKER_TRANSPORT": "leaderboard.project.celery:Transport",
        "CELERY_BROKER_TRANSPORT_OPTIONS": folders | {"polling_interval": 0.25},
    }


def rate_limit_cache_settings(redis: str, folder: Path) -> dict[str, Any]:
    """The cache in which rate limits count. All web processes must share it."""
    if redis:
        return {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": redis, "OPTIONS": _REDIS_TIMEOUTS}
    backend = "django.core.cache.backends.filebased.FileBasedCache"
    return {"BACKEND": backend, "LOCATION": str(folder / "cache"), "OPTIONS": {"MAX_ENTRIES": 3000}}
