"""What the window remembers, in one versioned JSON file in the platform's usual place."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from bandwatch.errors import RadioError
from bandwatch.files import is_writable, replacing
from bandwatch.live.update import DEFAULT_CLIP_BUDGET_BYTES
from bandwatch.migration import LaterVersionError, latest_version, migrate
from bandwatch.radio import history, remembered
from bandwatch.radio.gps import USUAL_BAUD
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.labels import ANOMALY
from bandwatch.survey.notes import Details

_RECENT = 10


def _to_version_2(stored: dict[str, Any]) -> None:
    """Each radio's settings move to a file that the command line shares."""
    remembered.adopt(msgspec.convert(stored.pop("radio_settings", {}), dict[str, RadioSettings]))


_MIGRATIONS = [_to_version_2]
VERSION = latest_version(_MIGRATIONS)


def _runs_folder() -> str:
    return str(platformdirs.user_documents_path() / "Bandwatch")


@dataclass
class Preferences:
    version: int = VERSION
    theme: str = "dark"
    colour_map: str = "viridis"
    geometry: bytes = b""
    docks: bytes = b""
    layout: str = "Detect"
    recent: list[str] = field(default_factory=list)
    model: str = ""
    anomaly_labels: list[str] = field(default_factory=lambda: [ANOMALY])
    details: Details = field(default_factory=Details)
    radio: str = ""
    gps_port: str = ""
    gps_baud: int = USUAL_BAUD
    runs_folder: str = field(default_factory=_runs_folder)
    history_mb: int = history.DEFAULT_BYTES >> 20
    clip_budget_mb: int = DEFAULT_CLIP_BUDGET_BYTES // 10**6
    listen_s: int = 60
    sound: bool = True
    notifies: bool = True
    is_local_time: bool = False
    last_run: str = ""  # to be offered at the next launch

    def remember(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.resolve()), *self.recent]))[:_RECENT]

    def remember_details(self, details: Details) -> None:
        """For the next report, but for those that hold only for this one's source."""
        self.details = replace(details, position="", notes="", calibration_db=None)

    def new_path(self, kind: str) -> Path:
        """For a run, a recording or a log, named by the present time."""
        folder = Path(self.runs_folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RadioError(
                f"Cannot write in {folder}: {error.strerror}. Choose another folder."
            ) from error
        return folder / (f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-5] + "Z")

    def save(self) -> None:
        """A file that is read-only, or a later Bandwatch's, is left as it is."""
        _path().parent.mkdir(parents=True, exist_ok=True)
        if self.version == VERSION and is_writable(_path()):
            with replacing(_path()) as draft:
                draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def load_settings() -> tuple[Preferences, str]:
    """The settings, and a notice if they could not be read."""
    try:
        stored = msgspec.json.decode(_path().read_bytes(), type=dict[str, Any])
        version = msgspec.convert(stored.get("version", 1), int)
        migrate(stored, version, _MIGRATIONS, _path().name)
        return msgspec.convert(stored | {"version": VERSION}, Preferences), ""
    except OSError:
        return Preferences(), ""
    except LaterVersionError as error:
        return Preferences(version), f"{error} Until then, settings are not saved."
    except (msgspec.MsgspecError, ValueError) as error:
        notice = f"The settings could not be read ({error})."
        if is_writable(_path()):
            notice += f" They are kept as {_path().replace(_path().with_suffix('.damaged'))}."
        return Preferences(), notice


def config_folder() -> Path:
    return platformdirs.user_config_path("bandwatch")


def _path() -> Path:
    return config_folder() / "settings.json"
