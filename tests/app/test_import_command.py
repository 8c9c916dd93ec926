import sys

import pytest

from app.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder and home of its own; returns its output, or its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPERBUNDLE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("HYPERBUNDLE_DATABASE_URL", raising=False)
    rows = "Customer;Item;Date;Note\nzoë;[red];05/10/2020;\n"
    (tmp_path / "a.csv").write_text(rows, encoding="cp1252")

    def run(command):
        monkeypatch.setattr(sys, "argv", ["hyperbundle", *command.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code or capsys.readouterr().out

    return run


IMPORT = "import a.csv --column user_id=Customer --encoding cp1252 --date-order dmy"


def test_import_says_what_it_took_the_file_for_and_can_be_listed_and_undone(run):
    assert "nothing was stored" in run(f"{IMPORT} --dry-run")
    output = run(IMPORT).splitlines()
    assert output[:5] == [
        "a.csv: interactions, 1 row",
        "  columns: user_id=Customer, item_id=Item, timestamp=Date",
        "  not used: Note",
        "Found 1 event",
        "Stored 1 new event",
    ]
    assert output[5].startswith("No bundle events resulted")
    assert "Nothing changed." in run(IMPORT)
    assert "Events removed: 1." in run(output[6].partition("hyperbundle")[2])
    assert run("import --list").split()[-2:] == ["undone", "a.csv"]


def test_an_export_moves_the_data_to_another_home(run, tmp_path, monkeypatch):
    run(f"{IMPORT} --timezone Asia/Tokyo")
    run("export backup")
    assert '"timestamp":1601823600000' in (tmp_path / "backup/events.jsonl").read_text("utf-8")
    monkeypatch.setenv("HYPERBUNDLE_HOME", str(tmp_path / "other"))
    assert "Stored 1 new event" in run("import backup")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("import", "give either"),
        ("import a.csv --undo 1", "give either"),
        ("import --undo 1 --dry-run", "give either"),
        ("import missing.csv", "no such file"),
        ("import a.csv --column Customer", "with = between"),
        ("import a.csv --timezone Mars/Olympus", "is not a zone"),
        ("import a.csv --encoding base64", "is not an encoding"),
        (f"{IMPORT} --value sent=bought", "'bought' is not one of"),
        (IMPORT.removesuffix("--date-order dmy"), "a.csv, line 2: Date '05/10/2020' is ambiguous"),
    ],
)
def test_a_mistake_gets_one_clear_error(run, command, message):
    error = run(command)
    assert error.startswith("error: ")
    assert message in error
