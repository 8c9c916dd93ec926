import json
import subprocess
import time

import pytest

from tests.backends.programs import free_port
from tests.servers.processes import running

pytestmark = pytest.mark.slow


def test_the_demo_comes_to_answer_from_its_session_model(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with running("demo", "--port", free_port(), stdout=subprocess.PIPE, text=True) as demo:
        line = next(line for line in demo.stdout if line.endswith("/sessions/items\n"))
        deadline, answer = time.monotonic() + 300, {}
        while answer.get("source") != "session":
            assert time.monotonic() < deadline, answer
            time.sleep(0.5)
            answer = json.loads(subprocess.run(line, shell=True, capture_output=True).stdout)
        assert answer["items"][0]["title"] == "Gooseneck Kettle"
        assert answer["items"][0]["score"] > answer["items"][1]["score"] > 0
