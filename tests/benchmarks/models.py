"""Models for the benchmarks, trained once and kept under build/. Delete that to train afresh."""

from functools import lru_cache
from pathlib import Path

from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model_file import load_model, save_model
from bandwatch.api import train
from tests.benchmarks import ism

FOLDER = Path("build/benchmarks")


def kept(name, make):
    path = FOLDER / f"{name}.safetensors"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        save_model(make(), path)
    return load_model(path)


@lru_cache(maxsize=1)
def normal_session(site, slots):
    return ism.Site(site).session(100 * site, slots)


def site_model(site, method=Method.DEFAULT, slots=600):
    return kept(
        f"site{site}-{method}-{slots}", lambda: train([normal_session(site, slots)], method=method)
    )
