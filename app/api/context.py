"""What one API process holds."""

from typing import Annotated

from fastapi import Depends, Request

from app.api.user_lists import UserLists
from app.service.event_writer import EventWriter
from app.service.keyring import Keyring
from app.service.recommender import Recommender
from app.settings import Settings


class Context:
    """The database is for any thread. The rest belongs to the event loop, so only `async`
    handlers may use it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = settings.open_database()
        self.writer = EventWriter(self.database)
        self.keyring = Keyring(self.database, settings)
        self.recommender = Recommender(self.database, settings.models_folder)
        self.user_lists = UserLists(self.recommender)

    def close(self) -> None:
        self.writer.close()
        self.recommender.close()
        self.database.close()


async def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Service = Annotated[Context, Depends(context_of)]
