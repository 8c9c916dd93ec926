"""Logs go to standard error, as text or as one JSON object a line."""

import logging.config
from typing import Any

from pythonjsonlogger.core import RESERVED_ATTRS

from app.settings import Settings

_FORMATTERS: dict[str, dict[str, Any]] = {
    "text": {"format": "%(asctime)s %(levelname)s %(message)s"},
    "json": {
        "()": "pythonjsonlogger.orjson.OrjsonFormatter",
        "fmt": "%(levelname)s %(name)s %(process)s %(message)s",
        "rename_fields": {"levelname": "level", "name": "logger", "exc_info": "traceback"},
        "reserved_attrs": [*RESERVED_ATTRS, "color_message"],
        "timestamp": True,
    },
}


def log_config(settings: Settings) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": _FORMATTERS[settings.log_format]},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {name: {"level": "INFO"} for name in ("app", "training", "storage", "uvicorn")},
    }


def configure_logging(settings: Settings) -> None:
    logging.config.dictConfig(log_config(settings))
    logging.captureWarnings(True)
