"""What a request for a list may ask for."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from serving import cursors
from serving.filters import Filters
from storage.records import Id

MAX_K = 1000
MAX_IDS = 1000


def _check_cursor(cursor: str) -> str:
    cursors.decode(cursor)
    return cursor


class ListOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    k: int = Field(20, ge=1, le=MAX_K, description="How many bundles")
    exclude: tuple[Id, ...] = Field((), max_length=MAX_IDS, description="Bundles to leave out")
    tag: tuple[Id, ...] = Field(
        (), max_length=MAX_IDS, description="Tags that a bundle must all have"
    )
    contains: tuple[Id, ...] = Field(
        (), max_length=MAX_IDS, description="Items that it must all hold"
    )
    max_price: float | None = Field(None, ge=0, description="Bundles with no price do not pass")
    diversity: float = Field(0, ge=0, le=1, description="Higher gives fewer near-identical bundles")
    cursor: Annotated[str, Field(max_length=6000), AfterValidator(_check_cursor)] | None = Field(
        None, description="The previous page's `next_cursor`"
    )

    @property
    def filters(self) -> Filters:
        return Filters(self.exclude, self.tag, self.contains, self.max_price)


class PersonalOptions(ListOptions):
    include_purchased: bool = Field(False, description="Let bought bundles come back")


class UserOptions(PersonalOptions):
    explain: bool = Field(False, description="Say why each bundle was chosen")


class Cart(PersonalOptions):
    items: tuple[Id, ...] = Field(
        (), max_length=MAX_IDS, description="Clicked, or in the cart; the latest last"
    )
    bundles: tuple[Id, ...] = Field((), max_length=MAX_IDS, description="Likewise; never returned")
    user_id: Id | None = Field(None, description="Adds this user's history")


class Clicks(BaseModel):
    model_config = ListOptions.model_config

    items: tuple[Id, ...] = Field((), max_length=MAX_IDS, description="Clicked; the latest last")
    k: int = Field(20, ge=1, le=MAX_K, description="How many items")
    exclude: tuple[Id, ...] = Field((), max_length=MAX_IDS, description="Items to leave out")
    tag: tuple[Id, ...] = Field(
        (), max_length=MAX_IDS, description="Tags that an item must all have"
    )
    max_price: float | None = Field(None, ge=0, description="Items with no price do not pass")
    include_seen: bool = Field(False, description="Let the clicked items come back")

    @property
    def filters(self) -> Filters:
        return Filters(self.exclude, self.tag, max_price=self.max_price)
