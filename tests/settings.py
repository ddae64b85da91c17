"""The real settings on throwaway data. FOUREYES_TEST_DEPLOYMENT=scaled picks PostgreSQL and Redis."""

import atexit
import os
import shutil
import tempfile

from foureyes import environment

# The tests must never reach a real installation that this shell happens to point at.
for name in list(os.environ):
    ours = name.startswith("FOUREYES_") and not name.startswith("FOUREYES_TEST_")
    if ours or name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[name]
if os.environ.get("FOUREYES_TEST_DEPLOYMENT") == "scaled":
    os.environ["DATABASE_URL"] = os.environ["FOUREYES_TEST_DATABASE_URL"]
    os.environ["REDIS_URL"] = os.environ["FOUREYES_TEST_REDIS_URL"]
os.environ["FOUREYES_DATA"] = tempfile.mkdtemp(prefix="foureyes-test-")
atexit.register(shutil.rmtree, os.environ["FOUREYES_DATA"], ignore_errors=True)
environment.make_data_dir()

# Playwright's loop runs in the test's own thread, which Django takes for an async context.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from foureyes.settings import *  # noqa: E402, F403
from foureyes.settings import DATA_DIR, DATABASES, SCALED  # noqa: E402

if not SCALED:
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}  # A real file, not memory.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
