"""Models for the benchmarks. None is kept between runs, so each is of the code as it is now."""

from functools import cache, lru_cache

from bandwatch.anomaly.methods import Method
from bandwatch.api import train
from tests.benchmarks import ism


@lru_cache(maxsize=1)
def normal_session(site, slots):
    return ism.Site(site).session(100 * site, slots)


@cache
def site_model(site, method=Method.DEFAULT, slots=600):
    return train([normal_session(site, slots)], method=method)
