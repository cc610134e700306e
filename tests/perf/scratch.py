import atexit
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.installation import SITE_VARIABLES
from tests.support.services import Services


def enter_scratch_site():
    """Points this process and its children at an empty site, and away from any real one. Returns its data folder."""
    atexit.register((stack := ExitStack()).close)
    for name in [name for name in os.environ if name.startswith(SITE_VARIABLES)]:
        del os.environ[name]
    os.environ["EDITRANK_DATA"] = stack.enter_context(tempfile.TemporaryDirectory())
    if os.environ.get("TEST_SERVICES"):
        os.environ |= stack.enter_context(Services()).variables
    return Path(os.environ["EDITRANK_DATA"])
