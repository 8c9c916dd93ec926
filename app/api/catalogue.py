"""Routes for bundles and items, which differ only in their fields."""

from typing import Annotated, Any

from fastapi import Body, Query
from pydantic import BaseModel, Field

from app.api.context import Service
from app.api.guards import MAX_BATCH, PathId, router_for
from storage import catalogue
from storage.errors import InputError
from storage.records import BundleFields, Id, ItemFields, Kind

reading = router_for("client", "catalogue")
writing = router_for("admin", "catalogue")


class Bundle(BundleFields):
    bundle_id: Id


class Item(ItemFields):
    item_id: Id


class BundleBody(BundleFields):
    bundle_id: Id | None = Field(None, description="If given, it must be the path's")


class ItemBody(ItemFields):
    item_id: Id | None = Field(None, description="If given, it must be the path's")


class Written(BaseModel):
    written: int


class Deleted(BaseModel):
    deleted: int


def _add_routes(kind: Kind, named: Any, body: Any) -> None:
    key, many, one = f"{kind}_id", f"/{kind}s", f"/{kind}s/{{id}}"
    batch = Annotated[list[named], Body(max_length=MAX_BATCH)]

    def changes(entries: list[tuple[str, BaseModel]]) -> catalogue.Changes:
        by_id: dict[str, dict[str, Any]] = {}
        for id_, entry in entries:
            fields = entry.model_dump(exclude_unset=True)
            if fields.pop(key, None) not in (None, id_):
                raise InputError(f"body.{key}: must be the id in the path, {id_!r}")
            if id_ in by_id:
                raise InputError(f"body: {key} {id_!r} appears twice")
            by_id[id_] = fields
        return by_id

    @reading.get(one, response_model=named, name=f"get_{kind}")
    def get(id: PathId, service: Service) -> dict[str, Any]:
        with service.database.read() as connection:
            return {key: id} | catalogue.get(connection, kind, id)

    @writing.put(one, response_model=named, name=f"put_{kind}")
    def put(id: PathId, fields: body, service: Service) -> dict[str, Any]:
        """Create or replace it. Fields left out go back to their defaults."""
        with service.database.write() as connection:
            catalogue.put(connection, kind, changes([(id, fields)]))
            return {key: id} | catalogue.get(connection, kind, id)

    @writing.patch(one, response_model=named, name=f"patch_{kind}")
    def patch(id: PathId, fields: body, service: Service) -> dict[str, Any]:
        """Change the given fields."""
        with service.database.write() as connection:
            catalogue.patch(connection, kind, changes([(id, fields)]))
            return {key: id} | catalogue.get(connection, kind, id)

    @writing.delete(one, name=f"delete_{kind}")
    def delete(id: PathId, service: Service) -> Deleted:
        """Only a PUT brings it back; an event or an import does not."""
        return delete_many([id], service)

    @writing.put(many, name=f"put_{kind}s")
    def put_many(entries: batch, service: Service) -> Written:
        """Create or replace several, all or nothing."""
        with service.database.write() as connection:
            catalogue.put(connection, kind, changes([(getattr(e, key), e) for e in entries]))
        return Written(written=len(entries))

    @writing.patch(many, name=f"patch_{kind}s")
    def patch_many(entries: batch, service: Service) -> Written:
        """Change the given fields of several, all or nothing."""
        with service.database.write() as connection:
            catalogue.patch(connection, kind, changes([(getattr(e, key), e) for e in entries]))
        return Written(written=len(entries))

    @writing.delete(many, name=f"delete_{kind}s")
    def delete_many(
        id: Annotated[list[Id], Query(max_length=MAX_BATCH)], service: Service
    ) -> Deleted:
        """Delete several, all or nothing."""
        with service.database.write() as connection:
            catalogue.delete(connection, kind, id)
        return Deleted(deleted=len(set(id)))


_add_routes("bundle", Bundle, BundleBody)
_add_routes("item", Item, ItemBody)
