import csv
import threading
import time

import pytest

from storage import catalogue, identity, log, tables
from storage.database import Database
from storage.errors import InputError
from storage.files import event_rows, loader, pacing, spool
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from storage.files.report import describe
from storage.files.undo import undo_import
from storage.records import Event

HEADER = "user_id,bundle_id\n"


def many(rows):
    return HEADER + "".join(f"u{row * 7 % 50},b{row % 3}\n" for row in range(rows))


def test_importing_twice_changes_nothing(any_home):
    files = [HEADER + "ann,b\nann,b\n", "bundle_id,title\nb,Box\n"]
    assert any_home.load(*files).accepted == 2
    before = any_home.state()
    again = any_home.load(*files)
    assert (again.accepted, again.duplicates, again.import_id) == (0, 2, None)
    assert any_home.state() == before
    assert len(any_home.rows(tables.imports)) == 1


def test_overlapping_files_count_each_occurrence_once(home):
    home.load(HEADER + "ann,b\nann,b\nbob,b\n", HEADER + "bob,b\nann,b\nann,b\nann,b\n")
    assert home.events("user_id") == [("ann",)] * 3 + [("bob",)]


def test_a_users_rows_keep_their_order_across_the_spools_runs(home, monkeypatch):
    monkeypatch.setattr(event_rows, "_ROWS_AT_A_TIME", 10)
    monkeypatch.setattr(spool, "_RUN_LINES", 70)
    monkeypatch.setattr(spool, "_BLOCK_LINES", 8)
    monkeypatch.setattr(spool, "_BLOCKS_IN_A_PART", 2)
    assert home.load(many(600)).accepted == 600
    stored = [row.target for row in home.rows(tables.events) if row.visitor == "uu0"]
    assert stored == [f"b{row % 3}" for row in range(0, 600, 50)]
    monkeypatch.setattr(spool, "_RUN_LINES", 1000)  # one run, and no second process
    assert home.load(many(601)).accepted == 1


def test_an_interrupted_import_is_completed_by_running_it_again(any_home, monkeypatch):
    def interrupt(activity, done, _total):
        if activity == "Storing events" and done:
            raise KeyboardInterrupt

    monkeypatch.setattr(loader, "EVENTS_AT_A_TIME", 130)
    path = any_home.write("many.csv", many(600))
    with pytest.raises(KeyboardInterrupt):
        import_paths(any_home.database, [path], progress=interrupt)
    summary = any_home.load_paths(path)
    assert (summary.duplicates, summary.accepted) == (130, 470)


def test_a_product_that_is_undone_during_an_import_is_created_again(home, monkeypatch):
    def erase_and_undo(activity, done, _total):
        if activity == "Storing events" and done == 1:
            home.change(identity.erase, "ann")
            undo_import(home.database, earlier.import_id)
            assert not home.products("bundle")

    monkeypatch.setattr(loader, "EVENTS_AT_A_TIME", 1)
    earlier = home.load(HEADER + "cy,b\n")
    path = home.write("later.csv", HEADER + "ann,b\nbob,b\n")
    import_paths(home.database, [path], progress=erase_and_undo)
    assert list(home.products("bundle")) == ["b"]


def test_a_long_job_lets_another_connection_write(database, database_url):
    other = Database(database_url)
    written = threading.Event()

    def write():
        with other.write():
            written.set()

    writer, thread = pacing.PacedWriter(database), threading.Thread(target=write)
    for turn in range(12):
        with writer.write():
            if turn == 0:
                thread.start()
            if written.is_set():
                break
            time.sleep(0.25)
    thread.join()
    other.close()
    assert turn < 11  # a busy machine may miss a few gaps


def test_rejected_rows_are_collected_as_text_and_the_fixed_file_adds_only_them(home, tmp_path):
    rejects = tmp_path / "rejects.csv"
    text = 'user_id,bundle_id,type\n"a\nb",b,view\n=cmd(),b,wish\nshort\nann,b,view\n'
    summary = home.load(text, rejects=rejects)
    assert (summary.accepted, summary.files[0].rows, summary.files[0].rejected) == (2, 2, 2)
    _, first, second = csv.reader(rejects.read_text(encoding="utf-8-sig").splitlines())
    assert (first[1], first[3:], second[1]) == ("4", ["'=cmd()", "b", "wish"], "5")
    assert "type 'wish' is not one of" in first[2]
    assert home.load(text.replace("short\n", ""), values={"wish": "like"}).accepted == 1


def test_rejects_never_overwrite_an_input(home):
    path = home.write("a.csv", HEADER + "ann,b\n")
    with pytest.raises(InputError, match="would overwrite"):
        home.load_paths(home.folder, rejects=path)
    assert path.read_text() == HEADER + "ann,b\n"


def test_a_dry_run_counts_and_stores_nothing(any_home):
    before = any_home.state()
    files = ["user_id,product_id\nann,b\nann,i\n", "bundle_id,item_id\nb,i\n"]
    summary = any_home.load(*files, dry_run=True, sync=True)
    assert (summary.events, summary.bundle_events, summary.changed) == (2, 1, {"bundle": 1})
    assert any_home.state() == before
    assert not any_home.rows(tables.imports)


def test_a_file_brings_back_no_erased_user_and_no_deleted_product(any_home):
    files = [HEADER + "ann,b\nbob,b\n", "bundle_id,title\nb,Box\n", "item_id,title\ni,Mug\n"]
    any_home.load(*files)
    any_home.change(identity.erase, "ann")
    any_home.change(catalogue.delete, "bundle", ["b"])
    any_home.change(catalogue.delete, "item", ["i"])
    summary = any_home.load(*files)
    assert any_home.events("user_id") == [("bob",)]
    assert any_home.products("bundle")["b"].status == "deleted"
    assert any_home.products("item")["i"].status == "deleted"
    text = "\n".join(describe(summary, ImportOptions()))
    assert "1 of erased users" in text
    assert "not brought back: 1 item, 1 bundle" in text


def test_a_webhook_that_repeats_an_imported_order_counts_once(any_home):
    any_home.load("order_id,user_id,product_id\n1,ann,p\n")
    hook = Event("ann", "product", "p", order_id="1", event_id="hook")
    assert any_home.change(log.append, [hook]).duplicates == 1
