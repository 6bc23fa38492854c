"""The product's own settings, in a home of their own and deaf to the developer's environment."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith("STILLTRUE_") or name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[name]
os.environ["STILLTRUE_HOME"] = tempfile.mkdtemp(prefix="stilltrue-tests-")
atexit.register(shutil.rmtree, os.environ["STILLTRUE_HOME"], ignore_errors=True)

from stilltrue.settings import *  # noqa: E402, F403
from stilltrue.settings import DATABASES, HOME  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
