"""The paper's Figure 9: where the glimpses fall in 200 windows, and their path in one.

python -m tests.benchmarks.glimpse_figure docs/images/glimpses.png
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import typer
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bandwatch.dsp.scf_plane import scf_plane
from bandwatch.glimpse.agent import Agent
from bandwatch.simulate import targets

PLANES = {False: "ordinary", True: "conjugate"}


def centre(glimpse):
    return np.mean(glimpse.frequency_hz), np.mean(glimpse.alpha_hz)


def draw_scatter(axes, agent):
    """As in the paper: BPSK or 4FSK on 300 MHz, in real samples at 1,000 MS/s."""
    found = {"BPSK": [], "4FSK": []}
    for scene in targets.scenes("I", 3_000, 4_400, "BPSK", 5):
        (signal,) = scene.signals
        group = found.get(signal.modulation)
        if signal.carrier == 0.3 and group is not None and len(group) < 100:
            group.append(agent.search(scene.samples, 1_000, "BPSK"))
    for (name, searches), marker in zip(found.items(), "o+", strict=True):
        glimpses = [glimpse for search in searches for glimpse in search.glimpses]
        f, alpha = np.transpose([centre(glimpse) for glimpse in glimpses])
        widths = [2 + np.ptp(glimpse.frequency_hz) for glimpse in glimpses]
        axes.scatter(f, alpha, widths, marker=marker, alpha=0.3, label=f"{len(searches)} of {name}")
    axes.set(xlabel="f (MHz)", ylabel="α (MHz)", xlim=(-50, 500), ylim=(-30, 1_000))
    axes.set_title("Glimpse centres, sized by width")
    axes.legend()


def draw_path(planes, agent):
    """A window of scenario III with four signals, at 2,400 kS/s."""
    scenes = targets.scenes("III", 100, 4_400, "BPSK", 0)
    scene = next(scene for scene in scenes if scene.holds("BPSK") and len(scene.signals) == 4)
    glimpses = agent.search(scene.samples, 2_400, "BPSK").glimpses
    for conjugate, axes in zip(PLANES, planes, strict=True):
        plane = scf_plane(scene.samples, 2_400, conjugate=conjugate, coherence=True, rows=256)
        extent = (*plane.frequency_hz, *plane.alpha_hz)
        axes.imshow(
            plane.image, "Greys", PowerNorm(1, 0.1, 1), aspect="auto", origin="lower", extent=extent
        )
        axes.set(
            xlabel="f (kHz)", ylabel="α (kHz)", title=f"One search: {PLANES[conjugate]} coherence"
        )
    chances = ", ".join(f"{glimpse.probability:.2f}" for glimpse in glimpses)
    planes[0].text(0.03, 0.95, f"p(BPSK): {chances}", transform=planes[0].transAxes)
    planes[0].set_ylim(-40, 800)
    for step, glimpse in enumerate(glimpses, 1):
        (left, right), (bottom, top) = glimpse.frequency_hz, glimpse.alpha_hz
        axes = planes[glimpse.conjugate]
        axes.add_patch(
            Rectangle((left, bottom), right - left, top - bottom, fill=False, color="C0")
        )
        axes.annotate(step, (right, top), (3, 3), textcoords="offset points", color="C0")
    for before, after in pairwise(glimpses):
        planes[-1].annotate(
            "",
            centre(after),
            centre(before),
            planes[after.conjugate].transData,
            planes[before.conjugate].transData,
            {"arrowstyle": "->", "color": "C1", "connectionstyle": "arc3,rad=0.25"},
            annotation_clip=False,
        ).set_in_layout(False)


def main(output: Path):
    agent, figure = Agent(), Figure((13, 4.4), layout="constrained")
    scatter, *planes = figure.subplots(1, 3)
    draw_scatter(scatter, agent)
    draw_path(planes, agent)
    figure.savefig(output, dpi=90)


if __name__ == "__main__":
    typer.run(main)
