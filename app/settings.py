"""Settings, read from HYPERBUNDLE_* environment variables."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cronsim import CronSim, CronSimError
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from storage.database import Database
from storage.errors import InputError
from storage.extras import needing_extra
from storage.model_store import FolderShelf, ModelStore

if TYPE_CHECKING:
    from storage.redis_store import RedisStore

PREFIX = "HYPERBUNDLE_"
DATABASE_FILE = "hyperbundle.db"
MODELS_FOLDER = "models"
_S3 = "s3://"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".hyperbundle")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    model_store: str | None = None
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    index: Literal["auto", "exact", "faiss"] = "auto"
    train_sessions: bool = True
    retrain_schedule: str = "0 3 * * *"
    retrain_after_events: int | None = Field(None, ge=0)
    keep_models: int = Field(5, ge=1)
    erasure_days: float = Field(30, ge=0, allow_inf_nan=False)
    rate_limit: int | None = Field(None, ge=1)
    log_format: Literal["text", "json"] = "text"

    @field_validator("home")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("model_store", mode="before")
    @classmethod
    def _folder_or_bucket(cls, value: str | Path | None) -> str | None:
        if value is None:
            return None
        if "://" not in str(value):
            return str(Path(value).expanduser().resolve())
        if not re.fullmatch(rf"{_S3}[\w.-]+(/.*)?", str(value)):
            raise ValueError(f"must be the path of a folder, or {_S3}BUCKET/PREFIX")
        return str(value)

    @field_validator("retrain_schedule")
    @classmethod
    def _cron_or_off(cls, schedule: str) -> str:
        if schedule != "off":
            try:
                CronSim(schedule, datetime.now(UTC))
            except CronSimError as error:
                raise ValueError(f"must be a cron expression or `off` ({error})") from None
        return schedule

    @property
    def models_folder(self) -> Path:
        """Where this host has snapshots: by default the store itself, else its copies."""
        return self.home / (MODELS_FOLDER if self._shared_store is None else "copies")

    @property
    def _shared_store(self) -> str | None:
        return None if self.model_store == str(self.home / MODELS_FOLDER) else self.model_store

    def prepare_database_url(self) -> str:
        """The database's URL; for the embedded one, this makes its folder, for the owner only."""
        if self.database_url is not None:
            return self.database_url.get_secret_value()
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self.home / DATABASE_FILE
        if not file.exists():
            file.touch(mode=0o600)
        return URL.create("sqlite", database=str(file)).render_as_string()

    def open_database(self) -> Database:
        return Database(self.prepare_database_url())

    def open_model_store(self) -> ModelStore:
        place, folder = self._shared_store, self.models_folder
        if place is None or place == str(folder):
            return ModelStore(folder)
        if not place.startswith(_S3):
            return ModelStore(folder, FolderShelf(Path(place)))
        with needing_extra("s3", "a model store in S3"):
            from storage.bucket import BucketShelf
        return ModelStore(folder, BucketShelf(place))

    def open_redis(self) -> "RedisStore | None":
        if self.redis_url is None:
            return None
        with needing_extra("redis", "Redis"):
            from storage.redis_store import RedisStore
        return RedisStore(self.redis_url.get_secret_value())


def forget_settings() -> None:
    """Unset all but the device, so that a throwaway home cannot reach a real shop's data."""
    for name in list(os.environ):
        if name.upper().startswith(PREFIX) and name.upper() != f"{PREFIX}DEVICE":
            del os.environ[name]


def load_settings() -> Settings:
    """A file in HYPERBUNDLE_SECRETS_DIR stands in for the variable that it is named after."""
    secrets = os.environ.get(f"{PREFIX}SECRETS_DIR") or None
    if secrets and not Path(secrets).is_dir():
        raise InputError(f"{PREFIX}SECRETS_DIR: there is no folder {secrets}")
    try:
        return Settings(_secrets_dir=secrets)
    except ValidationError as error:
        problems = (f"{PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InputError("; ".join(problems)) from None
