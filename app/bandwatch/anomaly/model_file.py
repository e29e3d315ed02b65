"""The model file: safetensors, with versioned JSON metadata."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from bandwatch.anomaly.features.floor import NormalFloor
from bandwatch.anomaly.features.geometry import Geometry
from bandwatch.anomaly.model import Model, Profile
from bandwatch.errors import ModelError
from bandwatch.files import replacing

VERSION = 1
MAX_BYTES = 256 << 20
_KEY = "bandwatch_model"


class _Versioned(msgspec.Struct):
    version: int


class _Stored(_Versioned):
    profile: Profile


def save_model(model: Model, path: Path | str) -> None:
    with replacing(Path(path)) as draft:
        draft.write_bytes(to_bytes(model))


def load_model(path: Path | str) -> Model:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path.name} is over the limit of {MAX_BYTES >> 20} MB for a model.")
        with path.open("rb") as file:
            return from_bytes(file.read(MAX_BYTES), path.name)
    except OSError as error:
        raise ModelError(
            f"Cannot open the model {path}: {error.strerror}. Make one with `train`."
        ) from error


def model_hash(model: Model) -> str:
    """The SHA-256 of the model's file."""
    return hashlib.sha256(to_bytes(model)).hexdigest()


def to_bytes(model: Model) -> bytes:
    arrays = model.weights | {f"floor.{name}": a for name, a in model.floor.arrays().items()}
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(array) for name, array in arrays.items()},
        {_KEY: msgspec.json.encode(_Stored(VERSION, model.profile)).decode()},
    )


def from_bytes(content: bytes, name: str) -> Model:
    try:
        arrays = safetensors.numpy.load(content)
        # safetensors gives metadata only for a path, but by now it has checked the header.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        text = header["__metadata__"][_KEY]
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise ModelError(f"{name} was made by a later Bandwatch. Upgrade to open it.")
        floor = NormalFloor(*(arrays.pop(f"floor.{field.name}") for field in fields(NormalFloor)))
        model = Model(msgspec.json.decode(text, type=_Stored).profile, floor, arrays)
        _check(model)
    except (
        safetensors.SafetensorError,
        msgspec.MsgspecError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelError(
            f"{name} is damaged or is not a Bandwatch model. Make one with `train`."
        ) from error
    return model


def _check(model: Model) -> None:
    tuning, floor = model.tuning, model.floor.arrays().values()
    if tuning.geometry != Geometry.for_rate(tuning.sample_rate_hz, tuning.geometry.is_complex):
        raise ValueError("its frames do not suit its rate")
    if not model.floor.has_bins(tuning.geometry.bins):
        raise ValueError("its spectra are of the wrong length")
    if not all(tail.is_sound for tail in model.profile.tails):
        raise ValueError("its calibration makes no sense")
    if not all(
        a.dtype == np.float32 and np.isfinite(a).all() for a in (*model.weights.values(), *floor)
    ):
        raise ValueError("it holds values that are not numbers")
