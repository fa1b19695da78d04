"""What some tests need from outside the checkout. What is missing skips for a user, and fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def require(present, reason):
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"CI must provide this: {reason}")
        pytest.skip(reason)


def shared(*parts):
    path = SHARED.joinpath(*parts)
    require(path.exists(), f"needs ../shared/{'/'.join(parts)}")
    return path


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    require(path, f"needs the program {names[0]}")
    return path
