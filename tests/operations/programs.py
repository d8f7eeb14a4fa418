"""The command line, and other programs that these tests need."""

import os
import shutil

import pytest
from click.testing import CliRunner

from dirichlens_backend.cli import main

SECRET = "a-secret-for-tests-of-enough-length"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def dirichlens(*arguments, env=None):
    """Run a command in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)


def required(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
