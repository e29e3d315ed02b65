"""The noise-attention paper's Table III and Figures 3 and 4, on the simulated 2.4 GHz site.

python -m tests.benchmarks.paper
"""

import numpy as np
import torch
import typer
from matplotlib.figure import Figure
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.evaluation import Roc
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.paper import networks as paper
from bandwatch.anomaly.methods.paper.training import fit_paper_vae
from bandwatch.anomaly.scores import FrameScores
from bandwatch.sources.labels import touched
from tests.benchmarks import ism
from tests.benchmarks.baselines import batches, frames_of, maps_of, print_table
from tests.benchmarks.models import normal_session, site_model

PUBLISHED = {
    "Convolutional VAE, noise attention": 0.986,
    "Convolutional VAE, reconstruction error": 0.857,
    "Dense VAE, noise attention": 0.970,
    "Dense VAE, reconstruction error": 0.777,
    "One-class SVM": 0.807,
    "Local outlier factor": 0.730,
    "Deep auto-encoder": 0.802,
}
STRENGTHS_DB = (0, 10, 20)


class AutoEncoder(torch.nn.Module):
    """Table II's layers with no sampling, in the form that the VAEs are trained in."""

    def __init__(self):
        super().__init__()
        sizes = paper.SIDE**2, 1024, 256, 64, 8
        self.layers = torch.nn.Sequential(
            *paper.dense_layers(*sizes), *paper.dense_layers(*sizes[::-1])
        )

    def forward(self, image, noise=None):
        return self.layers(image.flatten(1)).view(image.shape), 0


def images_of(frames):
    return paper.amplitude_image(torch.from_numpy(np.stack([frame.cells for frame in frames])))


def main(site: int = 21, slots: int = 300):
    methods = {"Convolutional": Method.PAPER_CONV, "Dense": Method.PAPER_DENSE}
    detectors = {name: Detector(site_model(site, method)) for name, method in methods.items()}
    geometry = detectors["Dense"].model.tuning.geometry
    normal = images_of(frames_of(normal_session(site, 600), geometry))
    flat = normal.flatten(1).numpy()
    svm, factor = OneClassSVM().fit(flat), LocalOutlierFactor(novelty=True).fit(flat)
    torch.manual_seed(0)
    fit_paper_vae(coder := AutoEncoder(), normal, 0, lambda share, loss: None)

    rocs = {}
    for strength_db in STRENGTHS_DB:
        source = ism.Site(site).session(100 * site + 2, slots, ism.chirp, strength_db)
        frames, scores = list(frames_of(source, geometry)), []
        for detector in detectors.values():
            table = FrameScores.join([detector.score(batch) for batch in batches(frames)]).frames
            scores += [table["noise_attention"], table["reconstruction_error"]]
        images = images_of(frames)
        scores += [-model.score_samples(images.flatten(1).numpy()) for model in (svm, factor)]
        scores.append(((coder(images)[0].detach() - images) ** 2).sum((1, 2)).numpy())
        truth = touched(table["start"], table["stop"], source.labels)
        rocs[strength_db] = {
            name: Roc.of(s, truth) for name, s in zip(PUBLISHED, scores, strict=True)
        }
    rows = {
        name: [auc, *(rocs[db][name].auc for db in STRENGTHS_DB)] for name, auc in PUBLISHED.items()
    }
    print_table("AUC", ["Published", *(f"{db:+} dB" for db in STRENGTHS_DB)], rows)

    maps = maps_of(detectors["Convolutional"], frames)
    floors_db = 20 * np.log10(np.median(maps.rebuilt, (1, 2)) / np.median(maps.amplitude, (1, 2)))
    print(
        f"\nRebuilt floor over the frame's own: {np.median(floors_db[~truth]):+.1f} dB when "
        f"normal, {np.median(floors_db[truth]):+.1f} dB with a chirp"
    )
    draw(rocs[STRENGTHS_DB[-1]], maps, {"Normal": truth.argmin(), "Chirp": truth.argmax()})


def draw(rocs, maps, examples):
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=(1.4, 1))
    axes = left.subplots()
    for name, roc in rocs.items():
        axes.plot(roc.false_alarms, roc.detections, label=name)
    axes.set(xlabel="False alarms", ylabel="Detections", title="Chirps at +20 dB")
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    for pair, (name, index) in zip(right.subplots(2, 2), examples.items(), strict=True):
        for axes, image, title in zip(
            pair, (maps.amplitude, maps.rebuilt), (name, "rebuilt"), strict=True
        ):
            drawn = axes.imshow(20 * np.log10(image[index]), vmin=-45, vmax=0)
            axes.set(title=title, xticks=[], yticks=[])
    right.colorbar(drawn, ax=right.axes, label="dB under the frame's maximum")
    figure.savefig("docs/images/paper.png", dpi=90)


if __name__ == "__main__":
    typer.run(main)
