"""Compiling the hot loops ahead of their first use: python -m bandwatch.warm_up"""

import numpy as np

from bandwatch import api
from bandwatch.anomaly.methods.site_vae.synthesizer import AnomalySynthesizer
from bandwatch.dsp.block import Block
from bandwatch.dsp.converter import image_ratio
from bandwatch.shipped import shipped


def warm_up() -> None:
    demo, model = api.demo_site(seconds=3), api.load_model(shipped("models/demo-site.safetensors"))
    event = api.scan(demo, model).events[0]
    api.identify(demo, range(event.start, event.stop), event.band_hz)
    for kind in (np.uint8, np.int8, np.int16):
        block = Block(np.arange(8192).reshape(-1, 2).astype(kind))
        image_ratio(block)
        api.scan(api.MemorySource.of(block, demo.sample_rate_hz, demo.center_frequency_hz), model)
    # Real samples, and a transmitter's measurement, take loops of their own.
    api.identify(api.MemorySource.of(demo.read(0, 1 << 15).real.copy(), demo.sample_rate_hz))
    api.spectrum(demo, range(1 << 16))
    cells = np.ones((1, 128, 128), np.float32)
    AnomalySynthesizer(
        cells, np.zeros(1, bool), model.tuning.geometry, np.random.default_rng(0)
    ).batch(8)


if __name__ == "__main__":
    warm_up()
