"""The package as a stranger installs it, run far from the checkout."""

import os
import subprocess
import venv
from functools import partial

import pytest

from app.console.shell import FOLDER as CONSOLE_FILES
from tests.backends.clients import client_for
from tests.backends.programs import free_port, started, wait_for
from tests.planted import group_of
from tests.service import QUICK, ids

pytestmark = pytest.mark.slow

run = partial(subprocess.run, check=True)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Of a new environment. Both installs share it, so that torch is unpacked once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=True)
    return folder / "bin"


@pytest.fixture(params=["wheel", "git"])
def command(request, programs, clone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip = programs / "pip", "--quiet"
    if request.param == "wheel":
        run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone])
        [wheel] = tmp_path.glob("*.whl")
        requirement = f"{wheel}[all]"
    else:
        requirement = f"hyperbundle[all] @ git+file://localhost{clone}"  # older pips want a host
    run([*pip, "install", "--no-compile", "--constraint", clone / "constraints.txt", requirement])
    yield programs / "hyperbundle"
    run([*pip, "uninstall", "--yes", "hyperbundle"])


def test_an_install_imports_trains_and_serves(command, own_files, tmp_path):
    run([command, "import", *own_files])  # into a new home, so this runs the migrations
    run([command, "train", *(f"--set={name}={value}" for name, value in QUICK.items())])
    port, environment = free_port(), os.environ | {"HYPERBUNDLE_ADMIN_KEY": "key"}
    with (
        started(str(command), "serve", "--port", port, env=environment),
        client_for(f"http://127.0.0.1:{port}", "key") as client,
    ):
        wait_for(lambda: client.get("/readyz").is_success)
        answer = client.get("/users/ada/bundles?k=3").json()
        assert (answer["source"], group_of(ids(answer)[0])) == ("model", 0)
        assert client.get("/console/data/map?user_id=ada").json()["user"]
        assert client.get("/console").content == (CONSOLE_FILES / "index.html").read_bytes()
        for file in CONSOLE_FILES.rglob("*.*"):
            path = f"/console/static/{file.relative_to(CONSOLE_FILES).as_posix()}"
            assert client.get(path).content == file.read_bytes(), path
        assert client.get("/docs/static/swagger-ui-bundle.js").is_success
