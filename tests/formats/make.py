"""Writes a fixture in today's formats: `python -m tests.formats.make tests/formats/NAME`.

Add one whenever the schema, the snapshot format or the export format changes. Never change one.
"""

import json
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from app.service.backups import back_up
from app.settings import Settings
from storage import keys
from storage.files.exporter import export_all
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from tests.planted import plant
from tests.service import ADMIN_KEY, Service

# Requests whose answers depend on nothing but what is stored.
REQUESTS = [
    "/users/u0-0/bundles?k=5",
    "/users/%E7%94%A8%E6%88%B7/bundles?k=5",
    "/users/u1-0/bundles?k=5&tag=group1&explain=true",
    "/bundles/b2-0/similar?k=3",
    "/users/%E7%94%A8%E6%88%B7/interactions",
    "/users/u3-0/interactions",
    "/bundles/b0-0",
    "/bundles/b5-5",
    "/items/pen",
    "/admin/models",
    "/admin/jobs",
]


def answers(service):
    found = {path: service.get(path).json() for path in REQUESTS}
    for answer in found.values():
        answer.pop("request_id", None)
    return found


def fill(service):
    """Something in every table."""
    plant(users_in_group=3).store(service.database)
    Path("items.csv").write_text("item_id,title,price\npen,Pen,2.5\n")
    import_paths(service.database, [Path("items.csv")], ImportOptions())
    order = {"order_id": "1001", "timestamp": "2026-03-01T12:00:00Z"}
    service.send_events({"session_id": "s", "product_id": "b7-0", "event_id": "e1"} | order)
    service.ok("POST", "/users/用户/merge", {"session_id": "s"})
    service.ok("DELETE", "/users/u3-0")
    service.ok("DELETE", "/bundles/b5-5")
    assert service.train(dimension=8, second_stage=True)["promoted"]
    with service.database.write() as connection:
        keys.revoke(connection, keys.create(connection, "old", "client")[0].id)


def main(folder):
    with TemporaryDirectory() as scratch, chdir(scratch):
        settings = Settings(home=Path(scratch, "home"), admin_key=ADMIN_KEY, index="faiss")
        with Service(settings) as service:
            fill(service)
            back_up(settings, folder / "home")
            export_all(service.database, folder / "export")
            text = json.dumps(answers(service), indent=1, ensure_ascii=False)
            (folder / "answers.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
