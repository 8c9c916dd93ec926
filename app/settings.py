"""Settings, read from HYPERBUNDLE_* environment variables."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from cronsim import CronSim, CronSimError
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from storage.database import Database
from storage.errors import InputError

PREFIX = "HYPERBUNDLE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".hyperbundle")
    database_url: SecretStr | None = None
    model_store: Path | None = None
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    index: Literal["auto", "exact", "faiss"] = "auto"
    retrain_schedule: str = "0 3 * * *"
    retrain_after_events: int | None = Field(None, ge=0)
    keep_models: int = Field(5, ge=1)
    erasure_days: float = Field(30, ge=0, allow_inf_nan=False)

    @field_validator("home", "model_store")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("model_store", mode="before")
    @classmethod
    def _a_folder(cls, value: object) -> object:
        if "://" in str(value):
            raise ValueError("must be the path of a folder")
        return value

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
        return self.model_store or self.home / "models"

    def prepare_database_url(self) -> str:
        """The database's URL; for the embedded one, this makes its folder, for the owner only."""
        if self.database_url is not None:
            return self.database_url.get_secret_value()
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self.home / "hyperbundle.db"
        if not file.exists():
            file.touch(mode=0o600)
        return URL.create("sqlite", database=str(file)).render_as_string()

    def open_database(self) -> Database:
        return Database(self.prepare_database_url())


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"{PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InputError("; ".join(problems)) from None
