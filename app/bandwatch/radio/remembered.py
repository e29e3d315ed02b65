"""Each radio's last settings, in one versioned JSON file that every front end shares."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from bandwatch.errors import BandwatchError
from bandwatch.files import is_writable, replacing
from bandwatch.migration import LaterVersionError, latest_version, migrate
from bandwatch.radio.arguments import parse_arguments
from bandwatch.radio.drivers import DRIVERS
from bandwatch.radio.settings import RadioSettings

_MIGRATIONS: list[Callable[[dict[str, Any]], None]] = []
VERSION = latest_version(_MIGRATIONS)


class _Stored(msgspec.Struct):
    version: int = VERSION
    radios: dict[str, RadioSettings] = {}  # by identity, the latest last


def recall(arguments: str) -> RadioSettings:
    """Of the radio that these arguments last opened, as far as can be told without opening it."""
    asked, radios = parse_arguments(arguments), _load().radios
    known = [(parse_arguments(key), settings) for key, settings in reversed(radios.items())]
    same = (settings for pairs, settings in known if pairs == asked)
    alike = (
        settings
        for pairs, settings in known
        if all(pairs.get(key, value) == value for key, value in asked.items())
    )
    return next(same, None) or next(alike, RadioSettings())


def recall_tuning(identity: str) -> RadioSettings:
    """Frequency, rate and gain alone. A script must not inherit a converter that it never named."""
    last = recall(identity)
    return RadioSettings(
        last.tuned_hz, last.sample_rate_hz, gain_db=last.gain_db, gains_db=last.gains_db
    )


def remember(identity: str, settings: RadioSettings) -> None:
    """All but the bias tee: by the next start, the antenna may be one that it would harm.

    Nor an unlisted driver's own settings, which may be actions.
    """
    is_listed = parse_arguments(identity)["driver"] in DRIVERS
    stored = _load()
    stored.radios.pop(identity, None)
    stored.radios[identity] = replace(
        settings, bias_tee=None, options=settings.options if is_listed else {}
    )
    if stored.version == VERSION:
        with suppress(BandwatchError, OSError):  # a convenience is no reason to stop a radio
            _path().parent.mkdir(parents=True, exist_ok=True)
            if is_writable(_path()):
                with replacing(_path()) as draft:
                    draft.write_bytes(msgspec.json.format(msgspec.json.encode(stored)))


def remember_tuning(identity: str, settings: RadioSettings) -> None:
    last = recall(identity)
    changes = {name: getattr(settings, name) for name in ("sample_rate_hz", "gain_db", "gains_db")}
    frequency_hz = settings.tuned_hz and settings.tuned_hz + (last.converter_hz or 0)
    remember(identity, replace(last, frequency_hz=frequency_hz, **changes))


def adopt(radios: dict[str, RadioSettings]) -> None:
    """Take in settings that were kept elsewhere, unless there are later ones."""
    for arguments, settings in radios.items():
        if arguments not in _load().radios:
            remember(arguments, settings)


def _load() -> _Stored:
    try:
        stored = msgspec.json.decode(_path().read_bytes(), type=dict[str, Any])
        version = msgspec.convert(stored.get("version"), int)
        migrate(stored, version, _MIGRATIONS, _path().name)
        return msgspec.convert(stored | {"version": VERSION}, _Stored)
    except LaterVersionError:
        return _Stored(version)
    except OSError, msgspec.MsgspecError, ValueError:
        return _Stored()


def _path() -> Path:
    return platformdirs.user_config_path("bandwatch") / "radios.json"
