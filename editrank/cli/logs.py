"""How the commands and the site write their log."""

import os
from typing import Any

from editrank.errors import RefusalError, require_full_install

_FORMATS = {
    "plain": {"format": "{asctime} {message}", "style": "{", "datefmt": "%H:%M:%S"},
    "json": {
        "class": "pythonjsonlogger.json.JsonFormatter",
        "format": "%(asctime)s %(levelname)s %(name)s %(message)s",
    },
}


def log_settings(*packages: str) -> dict[str, Any]:
    """The settings for `logging.config.dictConfig`. These packages log their progress, and any other its warnings."""
    chosen = os.environ.get("EDITRANK_LOG_FORMAT") or "plain"
    if chosen not in _FORMATS:
        raise RefusalError(f"EDITRANK_LOG_FORMAT must be plain or json, not '{chosen}'.")
    if chosen == "json":
        require_full_install("EDITRANK_LOG_FORMAT=json", "pythonjsonlogger")

    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": _FORMATS[chosen]},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {package: {"level": "INFO"} for package in packages},
    }
