"""The models that the window has kept, and which of them suits a source."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import platformdirs

from bandwatch.anomaly.model import Model, Profile
from bandwatch.anomaly.model_file import load_profile, save_model
from bandwatch.errors import ModelError
from bandwatch.sources.source import Source
from bandwatch.units import format_seconds

SUFFIX = ".safetensors"


@dataclass(frozen=True)
class KeptModel:
    path: Path
    profile: Profile
    saved: datetime

    @property
    def site(self) -> str:
        """As it was named, or else the first recording that it learned from."""
        return self.profile.site or self.profile.provenance.origin.names[0]

    @property
    def date(self) -> str:
        return f"{self.saved.astimezone():%Y-%m-%d %H:%M}"

    @property
    def heard(self) -> str:
        """How much normal signal it has learned."""
        profile = self.profile
        count = profile.provenance.frame_count + profile.added_frame_count
        return format_seconds(count * profile.tuning.frame_s)

    @property
    def title(self) -> str:
        return f"{self.site}, {self.date}"

    def fits(self, source: Source) -> bool:
        """A radio, as it is tuned now; a recording, anywhere."""
        segments = source.segments[-1:] if source.is_live else source.segments
        tuning = self.profile.tuning
        return any(tuning.fits(source, s) for s in segments)


def models_folder() -> Path:
    return platformdirs.user_data_path("bandwatch") / "models"


def list_models(folder: Path | str | None = None) -> list[KeptModel]:
    """Newest first. A file that is no model is passed over."""
    kept = []
    for path in Path(folder or models_folder()).glob(f"*{SUFFIX}"):
        with suppress(ModelError, OSError):
            saved = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            kept.append(KeptModel(path, load_profile(path), saved))
    return sorted(kept, key=lambda each: each.saved, reverse=True)


def keep_model(model: Model) -> Path:
    """Save a model that nobody has named, under a name that no other has."""
    profile = model.profile
    name = re.sub(r"\W+", "-", profile.site or Path(profile.provenance.origin.names[0]).stem)[:40]
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}-r{profile.revision}"
    paths = (models_folder() / f"{stem}{f'-{n}' * (n > 1)}{SUFFIX}" for n in count(1))
    models_folder().mkdir(parents=True, exist_ok=True)
    save_model(model, path := next(path for path in paths if not path.exists()))
    return path
