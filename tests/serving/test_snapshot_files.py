import mmap
import subprocess
import sys

import pytest

from serving import snapshot_files
from serving.snapshot_files import SnapshotError
from tests.serving.synthetic import synthetic


@pytest.fixture
def folder(tmp_path):
    snapshot_files.save(synthetic(50)[0], tmp_path)
    return tmp_path


def test_arrays_are_mapped_and_not_copied(folder):
    array = snapshot_files.load(folder).views[0].points
    while not isinstance(array, mmap.mmap):
        array = array.base
        assert array is not None


@pytest.mark.parametrize("name", ["bundle.points.npy", "ids.json", "views.json", "manifest.json"])
def test_a_damaged_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1] + b"?")
    with pytest.raises(SnapshotError, match="cannot be read"):
        snapshot_files.load(folder)
    (folder / name).unlink()
    with pytest.raises(SnapshotError, match=name):
        snapshot_files.load(folder)


def test_a_newer_format_is_refused(folder):
    snapshot_files.seal(
        folder, snapshot_files.load(folder).manifest.model_copy(update={"format": 99})
    )
    with pytest.raises(SnapshotError, match="format 99"):
        snapshot_files.load(folder)


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("app.api.application, app.working, training.retention", "torch faiss"),
        ("training.indexing", "torch"),
        ("training.candidate", "faiss"),
        ("app.cli", "torch numpy sqlalchemy fastapi"),
    ],
)
def test_processes_import_only_what_they_should(modules, absent):
    code = f"import sys, {modules}; print(sorted(set({absent.split()}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
