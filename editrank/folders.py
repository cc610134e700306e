"""Where the library keeps what it downloads or looks up."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def data_folder_path() -> Path:
    """Where this machine's data folder is, or would be."""
    return Path(os.environ.get("EDITRANK_DATA") or "~/.editrank").expanduser()


def working_folder() -> Path:
    """This machine's data folder if it has one, or else the user's cache. Nothing is created here.

    The data folder is preferred because it holds the site's student judges, pinned weights and downloads.
    """
    return data_folder_path() if data_folder_path().is_dir() else user_cache_path("editrank")
