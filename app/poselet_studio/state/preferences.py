"""What the application remembers between launches, outside any project."""

import json
from typing import Any

from PySide6.QtCore import QSettings

from poselets._utils import data_folder


def get(key: str, default: Any = None) -> Any:
    try:
        return json.loads(str(_settings().value(key, "")))
    except ValueError:
        return default


def put(key: str, value: object) -> None:
    """Remember any JSON value."""
    if (settings := _settings()).value(key) != (text := json.dumps(value)):  # writing waits for the disk
        settings.setValue(key, text)


def _settings() -> QSettings:
    return QSettings(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)
