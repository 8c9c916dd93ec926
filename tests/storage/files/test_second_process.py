import operator
import os
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from storage.files.second_process import SecondProcess

SCRIPT = """
import sys
from pathlib import Path
from storage.database import Database
from storage.files import importer, spool

print("begun")
spool._RUN_LINES = 1
print(importer.import_paths(Database(sys.argv[1]), [Path(sys.argv[2])]).accepted)
"""


@pytest.fixture
def second():
    with closing(SecondProcess()) as process:
        yield process


def test_the_work_is_done_in_one_other_process_which_then_ends(second):
    [pid] = set(second.map(eval, ["__import__('os').getpid()"] * 6))
    assert pid != os.getpid()
    second.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_nothing_is_lost_when_it_dies_halfway_through_an_answer(second):
    half_an_answer = "os.write(1, pickle.dumps(bytes(10**5))[:500]), os._exit(1)"
    dying = f"import os, pickle\nif os.getpid() != {os.getpid()}: {half_an_answer}"
    calls = [partial(abs, -n) for n in range(10)]
    calls[2] = partial(exec, dying, {})
    assert list(second.map(operator.call, calls)) == [0, 1, None, *range(3, 10)]


def test_nothing_is_lost_when_it_cannot_start(second, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert list(second.map(abs, [-1, -2])) == [1, 2]


def test_an_error_reaches_the_caller(second):
    with pytest.raises(ValueError, match="'x'"):
        list(second.map(int, ["1", "x"]))


def test_a_script_with_no_main_guard_runs_once(home):
    events = home.write("events.csv", "user_id,bundle_id\nann,b\nbob,b\n")
    command = [sys.executable, home.write("job.py", SCRIPT), str(home.database.engine.url), events]
    assert subprocess.check_output(command, text=True).split() == ["begun", "2"]
