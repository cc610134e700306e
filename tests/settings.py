"""The real settings, over a data folder that is thrown away, and with none of the developer's own variables.

With TEST_SERVICES set, they are those of a site on many machines, whose servers `conftest.py` starts.
"""

import atexit
import os
import shutil
import tempfile

from tests.support.installation import SITE_VARIABLES
from tests.support.services import Services

for name in [name for name in os.environ if name.startswith(SITE_VARIABLES)]:
    del os.environ[name]
os.environ["EDITRANK_DATA"] = tempfile.mkdtemp(prefix="editrank-test-")
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # as the command sets it, since two test processes share the cores
atexit.register(shutil.rmtree, os.environ["EDITRANK_DATA"], ignore_errors=True)
TEST_SERVICES = Services() if os.environ.get("TEST_SERVICES") else None
os.environ |= TEST_SERVICES.variables if TEST_SERVICES else {}

from leaderboard.project.settings import *  # noqa: E402, F403
from leaderboard.project.settings import DATABASES, EDITRANK_DATA, REST_FRAMEWORK, STORAGES  # noqa: E402

if not TEST_SERVICES:
    DATABASES["default"]["TEST"] = {"NAME": EDITRANK_DATA / "editrank.sqlite3"}  # real workers can share this file
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
REST_FRAMEWORK["TEST_REQUEST_DEFAULT_FORMAT"] = "json"
EDITRANK_UNCHANGED_ROW = False  # or every test would count its verdicts; its own tests turn it on
