"""What the application remembers between launches, outside any project."""

import json
import os
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from PySide6.QtCore import QSettings


def data_folder() -> Path:
    """The user's folder for the application's files; POSELET_STUDIO_HOME moves it."""
    folder = Path(os.environ.get("POSELET_STUDIO_HOME") or user_data_path("poselet-studio", appauthor=False))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def get(key: str, default: Any = None) -> Any:
    try:
        return json.loads(str(_settings().value(key, "")))
    except ValueError:
        return default


def put(key: str, value: Any) -> None:
    """Remember any JSON value."""
    _settings().setValue(key, json.dumps(value))


def _settings() -> QSettings:
    return QSettings(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)
