"""The README's and the guide's shell commands, as written but for the port."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.backends.programs import free_port, started
from tests.planted import group_of
from tests.service import ids

pytestmark = pytest.mark.slow

READER = Path(__file__).with_name("reader.sh")


@pytest.fixture(scope="module")
def installed(clone):
    """The clone, with this environment standing in for the one that `make install` would build."""
    (clone / ".venv").mkdir()
    (clone / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (clone / ".venv/installed").touch()
    # Were the stamp ever older, make would install the clone into this environment.
    for source in ("pyproject.toml", "constraints.txt"):
        os.utime(clone / source, (1, 1))
    return clone


@pytest.fixture
def follow(installed, tmp_path, monkeypatch):
    """Runs all of a page's `sh` blocks in one shell, and returns what curl received."""

    def follow(page):
        port, answers = free_port(), tmp_path / "answers.jsonl"
        demo_port = next(other for other in iter(free_port, None) if other != port)
        blocks = re.findall(r"^```sh\n(.*?)^```", (installed / page).read_text(), re.M | re.S)
        commands = "".join(blocks).replace("127.0.0.1:8000", f"127.0.0.1:{port}")
        monkeypatch.delenv("HYPERBUNDLE_HOME")
        environment = os.environ | {
            "HOME": str(tmp_path),
            "TMPDIR": str(tmp_path),
            "PORT": str(port),
            "DEMO_PORT": str(demo_port),
            "ANSWERS": str(answers),
            "MAKEFLAGS": "",
            "PYTEST_ADDOPTS": "tests/app/test_settings.py",  # `make test` need not run it all again
        }
        script = READER.read_text() + commands
        with started("bash", "-c", script, cwd=installed, env=environment) as shell:
            assert shell.wait(1200) == 0
        return [json.loads(line) for line in answers.read_text().splitlines()]

    return follow


def test_the_readme(follow, installed, own_files):
    for file in own_files:
        shutil.copy(file, installed)
    answer = follow("README.md")[0]
    assert (answer["source"], group_of(ids(answer)[0])) == ("model", 0)


def test_the_guide(follow):
    first, cart, receipt, second, _, _, third = follow("docs/guide.md")
    assert (first["source"], len(ids(first)), "tea-starter" in ids(first)) == ("model", 3, False)
    assert (ids(cart)[0], cart["bundles"][0]["adds"]) == ("fresh-ground", ["beans"])
    assert receipt == {"accepted": 1, "duplicates": 0}
    assert set(ids(second)) == {"tea-table", "coffee-starter", "fresh-ground"}
    assert set(ids(third)) == {"tea-table", "tea-party"}
