"""Routes for training jobs and models."""

from datetime import datetime
from typing import Annotated, Any

from anyio import from_thread
from fastapi import Path, Query
from pydantic import BaseModel, BeforeValidator, Field

from app.api.context import Context, Service
from app.api.guards import PathId, router_for
from app.service import model_choice
from storage import histories, jobs, registry, request_ids
from storage.state import State, read_state
from storage.values import to_datetime

router = router_for("admin", "admin")

Moment = Annotated[datetime, BeforeValidator(lambda v: to_datetime(v) if isinstance(v, int) else v)]
JobId = Annotated[PathId, Path(description="From `POST /admin/retrain` or `GET /admin/jobs`")]
Version = Annotated[PathId, Path(description="From `GET /admin/models`")]
Limit = Annotated[int, Query(ge=1, le=1000)]


class Queued(BaseModel):
    job_id: str


class Job(Queued):
    status: jobs.Status
    trigger: jobs.Trigger
    attempts: int
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None
    progress: dict[str, Any] | None
    metrics: dict[str, Any] | None
    model_version: str | None
    promoted: bool | None
    reason: str | None


class Jobs(BaseModel):
    jobs: list[Job]


class Model(BaseModel):
    version: str
    model: str
    settings: dict[str, Any] = Field(description="Those that differ from the model's defaults")
    in_service: bool
    pruned: bool
    created_at: Moment
    promoted_at: Moment | None
    reason: str
    metrics: dict[str, Any]
    online: dict[str, int] = Field(description="Interactions that named its answers, by type")


class InService(BaseModel):
    model_version: str | None
    pinned: bool


class Models(InService):
    rollback_to: str | None = Field(description="The version that a rollback would return to")
    models: list[Model]
    popular_online: dict[str, int] = Field(description="Likewise, for the popular list")


def _job(job: jobs.Job) -> Job:
    return Job(job_id=job.id, **job._asdict())


def _once_loaded(service: Context, chosen: State) -> InService:
    """Requests do not wait for a model to load, so the one that chose it does."""
    from_thread.run(service.recommender.take_up_model)
    from_thread.run_sync(service.user_lists.forget_all)
    return InService(**chosen._asdict())


@router.post("/admin/retrain", status_code=202)
def retrain(service: Service) -> Queued:
    """Queue a training of the model in service. While one is waiting, this answers with it."""
    with service.database.write() as connection:
        return Queued(job_id=jobs.enqueue(connection, "request").id)


@router.get("/admin/jobs")
def list_jobs(service: Service, limit: Limit = 20) -> Jobs:
    with service.database.read() as connection:
        return Jobs(jobs=[_job(job) for job in jobs.find(connection, limit=limit)])


@router.get("/admin/jobs/{job_id}")
def get_job(job_id: JobId, service: Service) -> Job:
    with service.database.read() as connection:
        return _job(jobs.get(connection, job_id))


@router.post("/admin/jobs/{job_id}/cancel")
def cancel_job(job_id: JobId, service: Service) -> Job:
    with service.database.write() as connection:
        jobs.cancel(connection, job_id)
        return _job(jobs.get(connection, job_id))


@router.get("/admin/models")
def list_models(service: Service, limit: Limit = 20) -> Models:
    """Newest first."""
    with service.database.read() as connection:
        state, online = read_state(connection), histories.credited(connection)
        records = registry.list_all(connection, limit=limit)
        previous = registry.previous(connection)
    models = [
        Model(
            **record._asdict(),
            **record.recipe,
            in_service=record.version == state.model_version,
            online=online.get(record.version, {}),
        )
        for record in records
    ]
    return Models(
        **state._asdict(),
        rollback_to=previous.version if previous else None,
        models=models,
        popular_online=online.get(request_ids.POPULAR, {}),
    )


@router.post("/admin/models/{version}/promote")
def promote_model(version: Version, service: Service) -> InService:
    """Put a stored model in service, and lift any pin."""
    return _once_loaded(service, model_choice.promote(service.database, service.store, version))


@router.post("/admin/models/rollback")
def roll_back_model(service: Service) -> InService:
    """Return to the previous model, and pin it: training promotes nothing until it is released."""
    return _once_loaded(service, model_choice.roll_back(service.database, service.store))


@router.post("/admin/models/release")
def release_model(service: Service) -> InService:
    """Lift the pin."""
    return InService(**model_choice.release(service.database)._asdict())
