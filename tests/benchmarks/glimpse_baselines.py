"""What the attention agent is compared with. Running this trains the paper's full-SCF CNN.

python -m tests.benchmarks.glimpse_baselines CNN.safetensors
"""

from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file
from torch import nn

from bandwatch.dsp.scf import PLANE_CHANNELS, Transform, correlate, plane_patches
from bandwatch.glimpse import WINDOW_SAMPLES
from bandwatch.simulate import targets


def random_glimpses(windows):
    return lambda scores: (torch.rand_like(scores) * scores.isfinite()).argmax(1)


def strongest_first(windows):
    """Each separate peak of the power spectrum in the conjugate plane, the plainest first."""
    ranks = []
    for window in windows:
        peaks, rest = [], []
        for band in range(len(window.bands)):
            is_new = all(window.overlap(band, peak) <= 0 for peak in peaks)
            (peaks if is_new else rest).append(band)
        order = [2 * band + plane for group in (peaks, rest) for plane in (1, 0) for band in group]
        ranks.append(np.argsort(order))
    preference = -torch.tensor(np.array(ranks), dtype=torch.float32)
    return lambda scores: preference.where(scores.isfinite(), -torch.inf).argmax(1)


def full_scf(samples):
    """Each cell's highest coherence in both planes, and its power, as 3 × 64 × 64."""
    spectrum = Transform.of(samples, 1.0)
    spectrum = spectrum if np.iscomplexobj(samples) else spectrum.upper_half()
    image = np.zeros((3, PLANE_CHANNELS, PLANE_CHANNELS), np.float32)
    for conjugate in (False, True):
        for patch in plane_patches(spectrum, conjugate):
            cells = correlate(spectrum, patch)
            a, b = patch.pairs + np.array([[patch.upper_bin], [patch.lower_bin]]) // patch.hop
            peaks = np.abs(cells.coherence).max(axis=1) ** 2 * patch.hop
            image[int(conjugate), a, b], image[2, a, b] = peaks, cells.power
    image = np.maximum(image, image.transpose(0, 2, 1))
    image[2] /= np.median(image[2])
    return np.log(image + 0.1)


def cnn():
    """Three convolutions. The maximum over the plane makes it indifferent to the carrier."""
    layers = []
    for before, after in ((3, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2)]
        layers += [nn.BatchNorm2d(after), nn.ReLU()]
    head = [
        nn.Flatten(),
        nn.Linear(64, 64),
        nn.ReLU(),
        nn.Linear(64, len(targets.PAPER_MODULATIONS)),
    ]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), *head).to(
        memory_format=torch.channels_last
    )


def load_cnn(path):
    network = cnn()
    network.load_state_dict(load_file(path))
    return network.eval().requires_grad_(False)


def cnn_detects(network, windows, target):
    images = torch.from_numpy(np.stack([full_scf(samples) for samples in windows]))
    return (network(images)[:, targets.PAPER_MODULATIONS.index(target)] > 0).tolist()


def main(output: Path, windows: int = 12_000, epochs: int = 14, seed: int = 0):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    rng = np.random.default_rng([seed, windows])
    images, present = [], []
    for _ in range(windows):
        scenario = "III" if rng.random() < 0.9 else "II"
        count, lowest_snr_db = (WINDOW_SAMPLES, -6) if rng.random() < 0.75 else (4_096, 2)
        target, snr_db = str(rng.choice(targets.PAPER_MODULATIONS)), rng.uniform(lowest_snr_db, 7)
        scene = targets.scene(rng, scenario, target, True, snr_db, count)
        images.append(full_scf(scene.samples))
        present.append([scene.holds(name) for name in targets.PAPER_MODULATIONS])
    images, present = torch.from_numpy(np.stack(images)), torch.tensor(present).float()

    network = cnn()
    batches = [batch for _ in range(epochs) for batch in torch.randperm(windows).split(64)]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=len(batches))
    for step, batch in enumerate(batches):
        shown = images[batch].flip(2, 3) if step % 2 else images[batch]  # a mirrored spectrum
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(shown), present[batch]).backward()
        optimizer.step()
        schedule.step()
    save_file({name: value.contiguous() for name, value in network.state_dict().items()}, output)


if __name__ == "__main__":
    typer.run(main)
