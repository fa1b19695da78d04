"""Copies the dashboard's scripts and settings into the wheel; pyproject.toml has everything else."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithDashboard(build_py):
    def run(self) -> None:
        super().run()
        target = Path(self.build_lib, "probing", "dashboard")
        shutil.rmtree(target, ignore_errors=True)
        for path in (Path("app.py"), Path(".streamlit/config.toml"), *Path("pages").glob("*.py")):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / path)


setup(cmdclass={"build_py": BuildWithDashboard})
