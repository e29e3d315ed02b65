"""What the window remembers, in one versioned JSON file in the platform's usual place."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from bandwatch.files import replacing
from bandwatch.live.update import DEFAULT_CLIP_BUDGET_BYTES
from bandwatch.radio import history, remembered
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.labels import ANOMALY
from bandwatch.survey.notes import Details

_RECENT = 10


def _runs_folder() -> str:
    return str(platformdirs.user_documents_path() / "Bandwatch")


@dataclass
class Settings:
    version: int = 2
    theme: str = "dark"
    colour_map: str = "viridis"
    geometry: bytes = b""
    docks: bytes = b""
    recent: list[str] = field(default_factory=list)
    model: str = ""
    anomaly_labels: list[str] = field(default_factory=lambda: [ANOMALY])
    details: Details = field(default_factory=Details)
    radio: str = ""
    runs_folder: str = field(default_factory=_runs_folder)
    history_mb: int = history.DEFAULT_BYTES >> 20
    clip_budget_mb: int = DEFAULT_CLIP_BUDGET_BYTES // 10**6
    listen_s: int = 60
    sound: bool = False

    def remember(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.resolve()), *self.recent]))[:_RECENT]

    def save(self) -> None:
        _path().parent.mkdir(parents=True, exist_ok=True)
        with replacing(_path()) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load_settings() -> tuple[Settings, str]:
    """The settings, and a notice if they could not be read."""
    try:
        stored = msgspec.json.decode(_path().read_bytes(), type=dict[str, Any])
        return msgspec.convert(_with_radios_apart(stored), Settings), ""
    except OSError:
        return Settings(), ""
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        kept = _path().replace(_path().with_suffix(".damaged"))
        return Settings(), f"The settings could not be read ({error}). They are kept as {kept}."


def _with_radios_apart(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept each radio's settings here, where the command line could not share them."""
    radios = msgspec.convert(stored.pop("radio_settings", {}), dict[str, RadioSettings])
    remembered.adopt(radios)
    return stored | {"version": 2}


def config_folder() -> Path:
    return platformdirs.user_config_path("bandwatch")


def _path() -> Path:
    return config_folder() / "settings.json"
