import os

import pytest

from app.settings import Settings, load_settings
from storage.errors import InputError


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def host(request, tmp_path):
    """Opens one shared store, as the named host sees it."""
    place = request.getfixturevalue("bucket") if request.param == "s3" else tmp_path / "shared"
    return lambda name: Settings(home=tmp_path / name, model_store=place).open_model_store()


def publish(store, version, **files):
    (store.folder / version).mkdir(parents=True)
    for name, content in files.items():
        (store.folder / version / name).write_bytes(content)
    store.publish(version)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_what_one_host_publishes_another_fetches(host):
    files = {"empty": b"", "in_several_parts": os.urandom(11 * 2**20)}
    publish(host("worker"), "v-1", **files)
    assert contents(host("api").fetch("v-1")) == files
    assert host("api").copies() == host("api").shelf.versions() == ["v-1"]


def test_deleting_spares_a_longer_name_and_the_copies_in_use(host):
    worker, api = host("worker"), host("api")
    for version in ("v-1", "v-10"):
        publish(worker, version, data=b"x")
    copy = api.fetch("v-1")
    for _ in range(2):
        worker.shelf.delete("v-1")
    assert (worker.shelf.versions(), contents(copy)) == (["v-10"], {"data": b"x"})
    with api.as_stored("v-1") as stored:
        assert contents(stored) == {}


def test_a_download_counts_as_abandoned_only_when_old(host):
    api = host("api")
    with api.as_stored("v-1") as download:
        assert api.copies() == []
        os.utime(download.parent, (0, 0))
        assert api.copies() == [download.parent.name]


@pytest.mark.parametrize("name", [None, "models", "copies"])
def test_a_store_in_the_home_is_never_dropped_as_a_copy(tmp_path, name):
    store = Settings(home=tmp_path, model_store=name and tmp_path / name).open_model_store()
    publish(store, "v-1", data=b"x")
    store.drop_copies(["v-1"])
    assert contents(store.fetch("v-1")) == {"data": b"x"}


@pytest.mark.slow
@pytest.mark.usefixtures("bucket")
def test_a_missing_bucket_is_named():
    store = Settings(model_store="s3://no-such-bucket").open_model_store()
    with pytest.raises(OSError, match="s3://no-such-bucket cannot be used"):
        store.fetch("v-1")


@pytest.mark.parametrize("place", ["ftp://host/models", "s3://", "s3://key:secret@bucket"])
def test_another_kind_of_url_is_refused(monkeypatch, place):
    monkeypatch.setenv("HYPERBUNDLE_MODEL_STORE", place)
    with pytest.raises(InputError, match=r"HYPERBUNDLE_MODEL_STORE: .*s3://BUCKET/PREFIX$"):
        load_settings()
