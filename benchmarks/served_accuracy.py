"""Scores the lists that the running service gives, after `import` and `train`, on the test split.

whole: the dataset as it is.
new-users: some users are left out of training, and their histories are posted afterwards.
new-bundles: some bundles are left out of training, and added through the API afterwards.
"""

import argparse
import random
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.harness import fetch_lists, figures, hyperbundle, new_home, server
from storage import research
from storage.database import chunks
from training.dataset import Case, Splits
from training.folder import read_folder

_NEW_USERS = 0.2
_NEW_BUNDLES = 0.05


@contextmanager
def trained(
    source: Path, index: str, users: Collection[str] = (), bundles: Collection[str] = ()
) -> Iterator[httpx.Client]:
    """A service that was trained without these users and bundles."""
    left_out = {
        research.TRAIN: (users, bundles),
        research.USER_ITEM: (users, ()),
        research.BUNDLE_ITEM: (bundles, ()),
    }
    with new_home(index=index) as home:
        folder = home / "dataset"
        folder.mkdir()
        for name, (firsts, seconds) in left_out.items():
            pairs = (
                p
                for p in research.read_pairs(source, name)
                if p[0] not in firsts and p[1] not in seconds
            )
            if text := "".join(f"{first}\t{second}\n" for first, second in pairs):
                (folder / name).write_text(text, encoding="utf-8")
        hyperbundle("import", folder)
        print(hyperbundle("train").strip())
        with server() as client:
            print("index:", client.get("/admin/models").json()["models"][0]["metrics"]["index"])
            yield client


def show(label: str, cases: Sequence[Case], lists: Sequence[Sequence[str]]) -> float:
    recall, ndcg = figures(cases, lists)
    print(f"{label}: {recall:.4f} / {ndcg:.4f} ({sum(bool(c.targets) for c in cases)} users)")
    return recall


def score(label: str, client: httpx.Client, cases: Sequence[Case]) -> float:
    return show(label, cases, fetch_lists(client, (case.user for case in cases)))


def post_histories(client: httpx.Client, cases: Sequence[Case], bundles: int | None = None) -> None:
    """With `bundles`, only that many of each user's bundles are posted; the rest become dislikes,
    which keep them out of the list and teach the model nothing."""
    events = []
    for case in cases:
        events += [{"user_id": case.user, "item_id": item} for item in case.history.items]
        for number, bundle in enumerate(case.history.bundles):
            type_ = "purchase" if bundles is None or number < bundles else "dislike"
            events.append({"user_id": case.user, "bundle_id": bundle, "type": type_})
    for batch in chunks(events):
        client.post("/interactions", json=batch).raise_for_status()


def new_users(source: Path, folder: Splits, index: str) -> None:
    users = set(
        random.Random(0).sample(list(folder.histories), round(_NEW_USERS * len(folder.histories)))
    )
    cases = [case for case in folder.test if case.user in users]
    with trained(source, index) as client:
        score("all users", client, folder.test)
        when_trained = score("these users, trained on", client, cases)
    with trained(source, index, users=users) as client:
        popular = [e["bundle_id"] for e in client.get("/popular/bundles?k=1000").json()["bundles"]]
        show(
            "popular list",
            cases,
            [[b for b in popular if b not in c.history.bundles] for c in cases],
        )
        post_histories(client, cases)
        print(f"recall kept: {score('folded in', client, cases) / when_trained:.1%}")
        for length in (0, 1, 2):
            short = [case._replace(user=f"{case.user}/{length}") for case in cases]
            post_histories(client, short, length)
            score(f"their items and {length} bundles", client, short)


def new_bundles(source: Path, folder: Splits, index: str) -> None:
    ids = folder.catalogue.ids.ids
    new = set(random.Random(0).sample(ids, round(_NEW_BUNDLES * len(ids))))
    users = [case.user for case in folder.test]
    others = [case._replace(targets=case.targets - new) for case in folder.test]
    with trained(source, index, bundles=new) as client:
        before = score("other bundles, before", client, others)
        added = [{"bundle_id": id_, "items": folder.catalogue.items_of(id_)} for id_ in sorted(new)]
        client.put("/bundles", json=added).raise_for_status()
        lists = fetch_lists(client, users)
    print(
        f"their recall changed by {show('other bundles, after', others, lists) / before - 1:+.1%}"
    )
    show("new bundles", [case._replace(targets=case.targets & new) for case in folder.test], lists)
    shown = [bundle for found in lists for bundle in found if bundle in new]
    share = len(shown) / sum(map(len, lists))
    print(f"{len(set(shown))} of {len(new)} were recommended, in {share:.1%} of all places")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "check", nargs="?", default="whole", choices=["whole", "new-users", "new-bundles"]
    )
    parser.add_argument("--index", default="auto", choices=["auto", "exact", "faiss"])
    arguments = parser.parse_args()
    folder = read_folder(arguments.folder)
    if arguments.check == "whole":
        with trained(arguments.folder, arguments.index) as client:
            score("all users", client, folder.test)
    else:
        check = new_users if arguments.check == "new-users" else new_bundles
        check(arguments.folder, folder, arguments.index)


if __name__ == "__main__":
    main()
