"""The trained models, and which one is in service."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select, update

from storage import tables
from storage.errors import ConflictError, NotFoundError
from storage.state import read_state
from storage.values import now

_models = tables.models.c


class ModelRecord(NamedTuple):
    version: str
    recipe: dict[str, Any]
    position: int
    created_at: int
    read_at: int
    metrics: dict[str, Any]
    reason: str
    promoted_at: int | None = None
    replaced: str | None = None
    pruned: bool = False
    suspect: bool = False

    @property
    def trained_at(self) -> int:
        """Earlier than `created_at` if the bundle model was copied from another version."""
        return int(self.metrics.get("trained_at", self.created_at))


def register(connection: Connection, model: ModelRecord) -> None:
    connection.execute(insert(tables.models).values(model._asdict()))


def get(connection: Connection, version: str) -> ModelRecord:
    row = connection.execute(select(tables.models).where(_models.version == version)).one_or_none()
    if row is None:
        raise NotFoundError(f"there is no model {version!r}")
    return ModelRecord(**row._mapping)


def list_all(
    connection: Connection, *, pruned: bool = True, limit: int | None = None
) -> list[ModelRecord]:
    """Newest first."""
    query = select(tables.models).order_by(_models.created_at.desc()).limit(limit)
    rows = connection.execute(query if pruned else query.where(~_models.pruned))
    return [ModelRecord(**row._mapping) for row in rows]


def in_service(connection: Connection) -> ModelRecord | None:
    version = read_state(connection).model_version
    return None if version is None else get(connection, version)


def promote(connection: Connection, version: str) -> None:
    """Put a model in service, and lift any pin."""
    if get(connection, version).pruned:
        raise ConflictError(f"the snapshot of model {version} has been pruned")
    current = read_state(connection).model_version
    if current != version:
        statement = update(tables.models).where(_models.version == version)
        connection.execute(statement.values(promoted_at=now(), replaced=current))
    _serve(connection, version, pinned=False)


def predecessors(connection: Connection, model: ModelRecord) -> list[ModelRecord]:
    """The models that one rollback after another would return to."""
    chain = {model.version: model}
    while model.replaced is not None and model.replaced not in chain:
        model = get(connection, model.replaced)
        if model.pruned:
            break
        chain[model.version] = model
    return list(chain.values())[1:]


def previous(connection: Connection) -> ModelRecord | None:
    """The model that a rollback would return to."""
    model = in_service(connection)
    return model and next(iter(predecessors(connection, model)), None)


def roll_back(connection: Connection) -> str:
    """Return to the model that the present one replaced, and pin it there."""
    model = previous(connection)
    if model is None:
        raise ConflictError("there is no earlier model to return to")
    _serve(connection, model.version, pinned=True)
    return model.version


def release(connection: Connection) -> None:
    """Lift the pin, so that training may promote again."""
    connection.execute(update(tables.state).values(pinned=False))


def set_suspect(connection: Connection, version: str, *, suspect: bool) -> None:
    """A worker examines the snapshot of a suspect model that is in service."""
    statement = update(tables.models).where(_models.version == version)
    connection.execute(statement.values(suspect=suspect))


def fall_back(connection: Connection, version: str | None) -> None:
    """Serve this model in place of a damaged one. With none, a pin has nothing left to hold."""
    _serve(connection, version, pinned=version is not None and read_state(connection).pinned)


def substitute(connection: Connection, original: str, copy: ModelRecord) -> None:
    """Let a copy take a model's place, in service or in the rollback chain, and prune the model."""
    register(connection, copy)
    connection.execute(
        update(tables.models).where(_models.replaced == original).values(replaced=copy.version)
    )
    serving = tables.state.c.model_version
    connection.execute(
        update(tables.state).where(serving == original).values(model_version=copy.version)
    )
    mark_pruned(connection, [original])


def mark_pruned(connection: Connection, versions: Iterable[str]) -> None:
    connection.execute(
        update(tables.models).where(_models.version.in_(versions)).values(pruned=True)
    )


def _serve(connection: Connection, version: str | None, *, pinned: bool) -> None:
    connection.execute(update(tables.state).values(model_version=version, pinned=pinned))
