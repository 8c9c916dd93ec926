"""What one API process holds."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from app.api.meters import Meters
from app.api.user_lists import Encoded, UserLists
from app.service.atlas import Atlas
from app.service.event_writer import EventWriter
from app.service.keyring import Keyring
from app.service.rate_limit import RateLimit
from app.service.recommender import Recommender
from app.settings import Settings
from storage.keys import Role
from storage.reader import Freshness


class Context:
    """The database, the store, Redis, the atlas and the meters are for any thread. The rest
    belongs to the event loop, so only `async` handlers may use it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = settings.open_model_store()
        self.redis = settings.open_redis()
        self.database = settings.open_database()
        self.writer = EventWriter(self.database)
        self.keyring = Keyring(self.database, settings)
        self.recommender = Recommender(self.database, self.store)
        self.user_lists = UserLists(self.recommender, self.redis)
        self.atlas = Atlas()
        self.meters = Meters()
        self._limit = RateLimit(settings.rate_limit, self.redis) if settings.rate_limit else None

    def admit(self, authorization: str, fresh: Freshness) -> Role:
        """Count a request against its key, and return the key's role."""
        caller = self.keyring.identify(authorization, fresh)
        if caller is None:
            message = "send a valid key as `Authorization: Bearer KEY`"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if self._limit and (seconds := self._limit.seconds_to_wait(caller.digest)):
            message = f"this key is over its limit of {self._limit.per_minute} requests a minute"
            raise HTTPException(429, message, {"Retry-After": str(seconds)})
        return caller.role

    def serve(self, answer: Encoded) -> bytes:
        """Count an answer, and return its body."""
        self.meters.answers["model" if answer.is_personal else "popular"].inc()
        return answer.body()

    def close(self) -> None:
        self.writer.close()
        self.recommender.close()
        self.database.close()
        if self.redis is not None:
            self.redis.close()


async def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Service = Annotated[Context, Depends(context_of)]
