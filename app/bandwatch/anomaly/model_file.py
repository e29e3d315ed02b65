"""The model file: safetensors, with versioned JSON metadata."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.model import Model, Profile, SweepProfile
from bandwatch.errors import ModelError
from bandwatch.files import replacing
from bandwatch.migration import LaterVersionError, latest_version, migrate
from bandwatch.recordings.outputs import check_outputs

MAX_BYTES = 256 << 20
_KEY = "bandwatch_model"


def _to_version_2(profile: dict[str, Any]) -> None:
    """The geometry states its overlap, allow rules are absolute, and the baseline is reworked."""
    tuning = profile["tuning"]
    tuning["geometry"]["overlap"] = 0.5 if tuning["geometry"]["frame_samples"] < 1 << 20 else 0
    habits, profile["allow_rules"] = profile.pop("habits"), profile.pop("allowances")
    # Only the default method has a tail for the level. Its scale is a fifth of what recurred.
    recurring_db = max((t["body"][-1] + 5 * t["scale"] for t in profile["tails"][4:]), default=0)
    profile["baseline"] = {
        "step_db": max(0.5, 2 * habits["level_spread_db"], 1.5 * recurring_db),
        "centre_dbfs": -30.0,  # it was not measured, and few receivers have more
        "clipped_share": habits["clipped_share"],
    }
    for rule in profile["allow_rules"]:
        rule["band_hz"] = [(tuning["center_frequency_hz"] or 0) + hz for hz in rule.pop("band")]


def _to_version_3(profile: dict[str, Any]) -> None:
    """The held-out frames become a trial. Of its events, only those that stood out were counted."""
    tuning, provenance = profile["tuning"], profile["provenance"]
    frame_s = tuning["geometry"]["frame_samples"] / tuning["sample_rate_hz"]
    profile["trial"] = {
        "observed_s": provenance["held_out_count"] * frame_s,
        "scores": [99.0] * min(provenance["outlier_count"], 4096),
    }


_MIGRATIONS = [_to_version_2, _to_version_3]
VERSION = latest_version(_MIGRATIONS)


def save_model(model: Model, path: Path | str) -> None:
    check_outputs([], model=Path(path))
    with replacing(Path(path)) as draft:
        draft.write_bytes(to_bytes(model))


def load_model(path: Path | str) -> Model:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MB for a model.")
        with path.open("rb") as file:
            model = from_bytes(file.read(MAX_BYTES), path.name)
    except OSError as error:
        raise ModelError(
            f"Cannot open the model {path}: {error.strerror}. Make one with `train`."
        ) from error
    if not model.is_learned:
        raise ModelError(f"{path.name} is damaged: it has learned nothing. Make one with `train`.")
    return model


def model_hash(model: Model) -> str:
    """The SHA-256 of the model's file."""
    return model.file_sha256 or hashlib.sha256(to_bytes(model)).hexdigest()


def to_bytes(model: Model) -> bytes:
    arrays = model.weights | {f"floor.{name}": a for name, a in model.floor.arrays().items()}
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(array) for name, array in arrays.items()},
        {_KEY: msgspec.json.encode({"version": VERSION, "profile": model.profile}).decode()},
    )


def load_profile(path: Path) -> Profile:
    """Without reading the weights."""
    with _refusing(path.name), safetensors.safe_open(path, "numpy") as file:
        return _profile(file.metadata()[_KEY], path.name)


def from_bytes(content: bytes, name: str) -> Model:
    """An earlier version is brought up to date in memory. Its file is never changed."""
    with _refusing(name):
        arrays = safetensors.numpy.load(content)
        # safetensors gives metadata only for a path, but by now it has checked the header.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        profile = _profile(header["__metadata__"][_KEY], name)
        floor = NormalFloor(*(arrays.pop(f"floor.{field.name}") for field in fields(NormalFloor)))
        model = Model(profile, floor, arrays, hashlib.sha256(content).hexdigest())
        _check(model)
        return model


def _profile(text: str, name: str) -> Profile:
    stored = json.loads(text)
    migrate(stored.get("profile"), stored["version"], _MIGRATIONS, name)
    is_swept = "grid" in stored["profile"]["tuning"]
    profile = msgspec.convert(stored["profile"], SweepProfile if is_swept else Profile)
    if not profile.provenance.origin.names:
        raise ValueError("it learned from nothing")
    return profile


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except LaterVersionError as error:
        raise ModelError(str(error)) from error
    except (
        safetensors.SafetensorError,
        msgspec.MsgspecError,
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
        ZeroDivisionError,
        ValueError,
    ) as error:
        raise ModelError(
            f"{name} is damaged or is not a Bandwatch model. Make one with `train`."
        ) from error


def _check(model: Model) -> None:
    tuning, floor = model.tuning, model.floor.arrays().values()
    if not ((model.grid or tuning.geometry).is_sound and tuning.sample_rate_hz > 0):
        raise ValueError("its frames cannot be cut")
    is_trace = model.grid and model.floor.floor_db.shape == model.grid.swept.shape
    if model.is_learned and not (is_trace or model.floor.has_bins(tuning.geometry.bins)):
        raise ValueError("its spectra are of the wrong length")
    if not (model.profile.trial.observed_s > 0 and all(t.is_sound for t in model.profile.tails)):
        raise ValueError("its calibration makes no sense")
    if not all(
        a.dtype == np.float32 and np.isfinite(a).all() for a in (*model.weights.values(), *floor)
    ):
        raise ValueError("it holds values that are not numbers")
