"""The real settings, over a data folder that is thrown away, and with none of the developer's own variables."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("EDITRANK_")]:
    del os.environ[name]
os.environ["EDITRANK_DATA"] = tempfile.mkdtemp(prefix="editrank-test-")
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # as the command sets it, since two test processes share the cores
atexit.register(shutil.rmtree, os.environ["EDITRANK_DATA"], ignore_errors=True)

from editrank.settings import *  # noqa: E402, F403
from editrank.settings import DATABASES, EDITRANK_DATA, REST_FRAMEWORK, STORAGES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": EDITRANK_DATA / "test.sqlite3"}  # a file, so that threads share it
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
REST_FRAMEWORK["TEST_REQUEST_DEFAULT_FORMAT"] = "json"
EDITRANK_UNCHANGED_ROW = False  # or every test would count its verdicts; its own tests turn it on
