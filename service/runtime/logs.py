"""Logs as one JSON object a line on standard error. They never hold a key or a cell."""

import logging
import sys
import traceback

import orjson

from service.settings import Settings


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": round(record.created, 3),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a cell, so only its type and place are logged.
            entry["error"] = type(error).__name__
            entry["traceback"] = getattr(error, "frames", []) + frames(error)
        return orjson.dumps(entry, default=str).decode()


def frames(error: BaseException) -> list[str]:
    return [
        f"{f.filename}:{f.lineno} in {f.name}" for f in traceback.extract_tb(error.__traceback__)
    ]


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("service").setLevel(settings.log_level.upper())
    # The form parser warns with bytes of the body, and the caller is told of the fault anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    # DBOS adds a handler of its own unless it finds one.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
