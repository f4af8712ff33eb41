"""The Makefile's install, with real make and pip, on a toy project whose one dependency comes from a folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = pytest.mark.slow

BACKEND = """
import shutil

def build_editable(folder, *_, **__):
    return shutil.copy("toy-1-py3-none-any.whl", folder).rpartition("/")[2]
"""


def wheel(folder, name, version, platform="any", requires=""):
    with ZipFile(folder / f"{name}-{version}-py3-none-{platform}.whl", "w") as archive:
        info = f"{name}-{version}.dist-info"
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-{platform}\n")
        archive.writestr(f"{info}/RECORD", "")


def test_a_pin_is_used_where_it_has_a_wheel_and_stops_no_install_but_that_of_ci(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (tmp_path / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]')
    (tmp_path / "backend.py").write_text(BACKEND)
    wheel(tmp_path, "toy", 1, requires="Requires-Dist: runtime\n")
    wheel(tmp_path, "runtime", 1)
    wheel(tmp_path, "runtime", 2)
    wheel(tmp_path, "runtime", 3, platform="another_system")

    def installed(pin, ci=""):
        (tmp_path / "constraints.txt").write_text(f"runtime=={pin}")
        (tmp_path / ".venv/runtime").unlink(missing_ok=True)
        offline = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "MAKEFLAGS": "", "CI": ci}
        done = subprocess.run(["make", ".venv/runtime", f"PYTHON={sys.executable}"], cwd=tmp_path, env=offline)
        return done.returncode == 0 and [each.stem for each in tmp_path.glob(".venv/lib/*/*/runtime-*")]

    assert not installed(3, ci="true")
    assert installed(3) == ["runtime-2"]
    assert installed(1) == ["runtime-1"]
