"""AUC against strength on the 2.4 GHz site, for the default detector, its parts and its rivals.

python -m tests.benchmarks.sensitivity
"""

from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

from bandwatch.anomaly.features.frames import read_frame
from bandwatch.anomaly.methods import Method
from bandwatch.parallel import ordered_map
from tests.benchmarks import ism
from tests.benchmarks.baselines import PARTS, Scorers, auc, batches, print_table
from tests.benchmarks.models import normal_session, site_model
from tests.benchmarks.unseen import VISIBLE_DB

STRENGTHS_DB = (-30, -25, -20, -15, -10, 0, 10, 20, 30)
RIVALS = ("default", "CFAR", "paper", "mask", "energy")


def measure(site, slots):
    """Scores by (kind, strength) and detector, for one site. Normal slots are under None."""
    model, geometry = site_model(site), site_model(site).tuning.geometry
    score = Scorers(model, site_model(site, Method.PAPER_CONV), normal_session(site, 600))
    trials = dict.fromkeys(ism.WEAKEST_DB, STRENGTHS_DB)
    trials |= {kind: (db,) for kind, db in VISIBLE_DB.items()} | {ism.everywhere: (-10,)}

    def frame(slot):
        return read_frame(ism.source_of(ism.digitise(slot)), (0, ism.SLOT), geometry)

    def interfered(work):
        index, (kind, slot) = work
        x, label = ism.draw(kind, np.random.default_rng([site, index]))
        keys = [(kind.__name__, db) for db in trials[kind]]
        return keys, score([frame(ism.add(slot, x, label, db)) for _, db in keys])

    def normal(group):
        return [None] * len(group), score([frame(slot) for slot in group])

    air, scores = ism.Site(site).slots(100 * site + 1), defaultdict(lambda: defaultdict(list))
    for function, items in (
        (interfered, enumerate(zip([*trials] * slots, air, strict=False))),
        (normal, batches(islice(air, 20 * slots))),
    ):
        for keys, found in ordered_map(function, items):
            for name, values in found.items():
                for key, value in zip(keys, values, strict=True):
                    scores[key][name].append(value)
    flagged = {
        key: np.mean(np.array(scores[key]["default"]) >= model.threshold)
        for key in (None, ("chirp", -15), ("chirp", 10))
    }
    print(
        f"Site {site}: flagged {flagged[None]:.2%} of normal slots, and "
        f"{flagged['chirp', -15]:.0%} of chirps at -15 dB and {flagged['chirp', 10]:.0%} at +10 dB"
    )
    return scores


def main(sites: list[int] = typer.Option([21, 22, 23], "--site"), slots: int = 50):  # noqa: B008
    measured = [measure(site, slots) for site in sites]

    def aucs(key, name):
        return [auc(scores[None][name], scores[key][name]) for scores in measured]

    def means(key, names):
        return [np.mean(aucs(key, name)) for name in names]

    kinds = [kind.__name__ for kind in ism.WEAKEST_DB]
    weakest = [(kind.__name__, db) for kind, db in ism.WEAKEST_DB.items()]
    unseen = [(kind.__name__, db) for kind, db in VISIBLE_DB.items()]
    lowest = {kind: [min(aucs((kind, db), "default")) for db in STRENGTHS_DB] for kind in kinds}
    print_table("Default, worst site", [f"{db:+} dB" for db in STRENGTHS_DB], lowest)
    print_table(
        "Mean of the sites",
        RIVALS,
        {f"{k}, {db} dB": means((k, db), RIVALS) for k, db in weakest + unseen},
    )
    ablated = [*weakest, ("carrier", -30), ("barrage", -20), ("everywhere", -10)]
    print_table("Ablation", PARTS, {f"{k}, {db} dB": means((k, db), PARTS) for k, db in ablated})

    figure = Figure(figsize=(11, 2.7), layout="constrained")
    for axes, kind in zip(figure.subplots(1, len(kinds), sharey=True), kinds, strict=True):
        axes.plot(STRENGTHS_DB, [means((kind, db), RIVALS) for db in STRENGTHS_DB], ".-")
        axes.set(title=kind, xlabel="Strength (dB)")
    figure.axes[0].set_ylabel("AUC")
    figure.legend(RIVALS, loc="outside right center", frameon=False)
    figure.savefig(Path("docs/images/auc-against-strength.png"), dpi=90)


if __name__ == "__main__":
    typer.run(main)
