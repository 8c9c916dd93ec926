import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A fresh clone of the files as they are now, whether or not they are committed."""
    folder = tmp_path_factory.mktemp("clone")

    def git(*arguments):
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        subprocess.run(["git", *author, *arguments], cwd=folder, check=True)

    git("init", "--quiet")
    git(f"--work-tree={ROOT}", "add", "--all")
    git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Everything")
    git("checkout", "--quiet", "--", ".")
    return folder


@pytest.fixture
def own_files(planted, tmp_path):
    """bundles.csv and orders.csv, with the columns that the README names. Ada is of group 0."""
    contents = (f"{id_},{item}\n" for id_, items in planted.contents.items() for item in items)
    orders = (
        f"{'ada' if user == 'u0-0' else user},{product},2025-03-{day:02}T12:00:00Z\n"
        for user, bundles in planted.bundles.items()
        for day, product in enumerate([*planted.items[user], *bundles], 1)
    )
    files = tmp_path / "bundles.csv", tmp_path / "orders.csv"
    files[0].write_text("".join(["bundle_id,item_id\n", *contents]))
    files[1].write_text("".join(["user_id,product_id,timestamp\n", *orders]))
    return files
