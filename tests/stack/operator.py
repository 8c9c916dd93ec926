"""Starts training jobs in the stack, and watches them."""

from storage import jobs
from storage.state import read_state
from tests.backends.programs import wait_for
from tests.service import QUICK

# Long enough for a job to be caught at it.
SLOW = {"epochs": 150, "unvalidated_epochs": 150, "patience": 150}


class Operator:
    def __init__(self, database, proxy):
        self.database, self.proxy = database, proxy

    def in_service(self):
        with self.database.read() as connection:
            return read_state(connection).model_version

    def is_current(self, replica):
        answer = replica.get("/users/u0-0/bundles").json()
        return (answer.get("source"), answer.get("model_version")) == ("model", self.in_service())

    def enqueue(self, **settings):
        recipe = {"model": "hypermlbr", "settings": QUICK | settings}
        with self.database.write() as connection:
            return jobs.enqueue(connection, "command", recipe).id

    def job_when(self, job_id, condition):
        def look():
            with self.database.read() as connection:
                job = jobs.get(connection, job_id)
            assert condition(job) or not job.finished_at, job.reason
            return condition(job) and job

        return wait_for(look)

    def training(self):
        """A new job, once it is in the middle of its epochs."""
        return self.job_when(
            self.enqueue(**SLOW),
            lambda job: not job.finished_at and (job.progress or {}).get("epoch"),
        )

    def finished(self, job_id):
        return self.job_when(job_id, lambda job: job.finished_at)

    def promote_a_new_model(self):
        job = self.finished(self.enqueue())
        assert job.promoted, job.reason
        return job.model_version
