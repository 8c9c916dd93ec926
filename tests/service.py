"""The whole service in one process: a test client, and a worker that is stepped by hand."""

import pkgutil
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from app.api.application import create_app
from app.working import retention_of, workplace_of
from storage import jobs
from training.schedule import Schedule
from training.worker import Worker

CLIENT_KEY, ADMIN_KEY = "client-key", "admin-key"
QUICK = {
    "epochs": 5,
    "steps": 6,
    "negatives": 32,
    "dimension": 16,
    "warm_up": 1,
    "learning_rate": 0.03,
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def run_here(function, task, watch):
    """In place of `run_in_child`, which spends seconds importing torch for each job."""
    return pkgutil.resolve_name(function)(task, watch)


class Service(TestClient):
    """Requests carry the admin key unless they give another."""

    def __init__(self, settings):
        super().__init__(create_app(settings), headers=bearer(ADMIN_KEY))
        self.settings = settings

    @property
    def context(self):
        return self.app.app.state.context

    @property
    def database(self):
        return self.context.database

    def stored_versions(self):
        return set(self.context.store.shelf.versions())

    def damage(self, version):
        """Spoil a snapshot in the store, and leave this host no good copy."""
        store = self.context.store
        with TemporaryDirectory() as junk:
            Path(junk, "bundle.points.npy").write_bytes(b"junk")
            # A new file, since this process may have the old one mapped.
            (store.folder / version / "bundle.points.npy").unlink(missing_ok=True)
            store.shelf.upload(version, Path(junk))
        store.drop_copies([version])

    def ok(self, method, path, body=None, **parameters):
        response = self.request(method, path, json=body, params=parameters or None)
        assert response.status_code in (200, 202), response.text
        return response.json()

    def send_events(self, *events):
        return self.ok("POST", "/interactions", list(events))

    def buy(self, user, *bundles, **fields):
        return self.send_events(*({"user_id": user, "bundle_id": b} | fields for b in bundles))

    def answer(self, user, **options):
        return self.ok("GET", f"/users/{user}/bundles", **options)

    def top(self, user, **options):
        return ids(self.answer(user, **options))

    def worker(self, schedule=None):
        settings = self.settings
        return Worker(
            self.database,
            workplace_of(settings),
            schedule or Schedule(None, 0),
            retention_of(settings),
        )

    def train(self, model="hypermlbr", **settings):
        """Run one job to its end, and return it as the API shows it."""
        recipe = {
            "model": model,
            "settings": QUICK | settings if model == "hypermlbr" else settings,
        }
        with self.database.write() as connection:
            job = jobs.enqueue(connection, "command", recipe)
        self.worker().step()
        return self.ok("GET", f"/admin/jobs/{job.id}")


def ids(answer):
    return [entry["bundle_id"] for entry in answer["bundles"]]


def samples(response):
    """The values of a scrape, by name, or by name and labels."""
    return {
        (sample.name, *sample.labels.values()) if sample.labels else sample.name: sample.value
        for family in text_string_to_metric_families(response.raise_for_status().text)
        for sample in family.samples
    }
