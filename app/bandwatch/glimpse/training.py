"""Training: what a band is, by classification; where to look, by REINFORCE; and then the name."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

from bandwatch.glimpse.examples import Examples
from bandwatch.glimpse.features import mirrored
from bandwatch.glimpse.naming.examples import Examples as NamingExamples
from bandwatch.glimpse.naming.network import Namer
from bandwatch.glimpse.network import Episode, Network, ValueEncoder
from bandwatch.glimpse.results import TARGETS
from bandwatch.progress import Progress, silent
from bandwatch.simulate.targets import PAPER_MODULATIONS

_BAND_BATCH, _WINDOW_BATCH = 512, 256
_OTHER_BAND_ODDS = 0.2  # most bands are noise or a fragment, and teach little
_SYMBOL_RATE_REWARD = 0.05
_PLANE_SHARE_COST = 0.6
_POLICY_WEIGHT = 3.0
_ENTROPY_REWARD = 0.002
# Spectral correlation has most to say of the paper's four, so they are asked for most.
_TARGET_ODDS = torch.tensor([3.0 if target in PAPER_MODULATIONS else 1 for target in TARGETS])

# The four states of a band: which of its two planes have been seen.
_SEEN = torch.tensor([[0.0, 0], [1, 0], [0, 1], [1, 1]])


def train_value_encoder(
    encoder: ValueEncoder, examples: Examples, steps: int, progress: Progress = silent
) -> None:
    """Teach the encoder to name a band from its spectrum and any of its patches."""
    bands, patches, classes = (
        torch.from_numpy(array).flatten(0, 1)
        for array in (examples.band_features, examples.patch_features, examples.classes)
    )
    odds = (1 - classes[:, -1]).clamp(min=_OTHER_BAND_ODDS).double().cumsum(0)

    def loss() -> Tensor:
        batch = torch.searchsorted(odds, torch.rand(_BAND_BATCH, dtype=odds.dtype) * odds[-1])
        seen = _SEEN[torch.multinomial(torch.tensor([1.0, 2, 2, 3]), _BAND_BATCH, True)]
        shown = bands[batch].numpy(), patches[batch].numpy()
        if torch.rand(()) < 0.5:
            shown = mirrored(*shown)
        values = encoder(*(torch.from_numpy(array).float() for array in shown), seen)
        return cross_entropy(encoder.classes(values), classes[batch])

    encoder.train()
    _descend(encoder.parameters(), loss, steps, 3e-3, lambda done: progress("Learning bands", done))
    encoder.eval().requires_grad_(False)


def train_policy(
    network: Network, examples: Examples, steps: int, progress: Progress = silent
) -> None:
    """Teach the rest of the network to search.

    The examples must be new to the value encoder, or the decision would learn to trust it too far.
    """
    values = _every_value(network.value_encoder, examples)
    edges, shares, classes, present = (
        torch.from_numpy(array)
        for array in (examples.edges, examples.plane_shares, examples.classes, examples.present)
    )

    def loss() -> Tensor:
        batch = torch.randint(len(values), (_WINDOW_BATCH,))
        # Ask for a target that is there about as often as for one that is not.
        targets = torch.multinomial(_TARGET_ODDS * (1 + 5 * present[batch]), 1)[:, 0]
        episode = network(
            values[batch, :, 0].float(),
            edges[batch],
            targets,
            lambda band, seen: values[batch, band, (seen[:, 0] + 2 * seen[:, 1]).long()].float(),
            lambda scores: torch.multinomial(scores.softmax(1), 1)[:, 0],
        )
        on_target = classes[batch[:, None], episode.bands, targets[:, None]]
        bonus = _SYMBOL_RATE_REWARD * (on_target * ~episode.conjugate).amax(1)
        cost = _PLANE_SHARE_COST * shares[batch[:, None], episode.bands].sum(1)
        return episode_loss(episode, present[batch, targets], bonus - cost)

    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    _descend(learning, loss, steps, 1.5e-3, lambda done: progress("Learning to search", done))


def train_namer(
    namer: Namer, examples: NamingExamples, steps: int, progress: Progress = silent
) -> None:
    features, beliefs, classes = (torch.from_numpy(array) for array in examples)

    def loss() -> Tensor:
        batch = torch.randint(len(classes), (_WINDOW_BATCH,))
        chances = namer(features[batch].float(), beliefs[batch])
        return cross_entropy(chances.flatten(0, 1), classes[batch].repeat(len(chances)))

    namer.train()
    _descend(namer.parameters(), loss, steps, 3e-3, lambda done: progress("Learning names", done))
    namer.eval().requires_grad_(False)


def episode_loss(episode: Episode, present: Tensor, extra_reward: Tensor) -> Tensor:
    """The paper's equation 5: REINFORCE, the baseline's error and the classification loss."""
    # The chance of deciding rightly is the mean of the paper's reward of 0 or 1, without its noise.
    right = (episode.logits[:, -1] * (2 * present - 1)).sigmoid()
    reward = (right.detach() + extra_reward)[:, None].expand_as(episode.baselines)
    # A step's baseline must not know the glimpse it judges, so it is the one from the step before.
    before = episode.baselines[:, :-1].detach()
    advantage = reward - torch.cat([reward.mean().expand(len(reward), 1), before], 1)
    log_chances = episode.location_scores.log_softmax(2).clamp(min=-30)
    chosen = log_chances.gather(2, (2 * episode.bands + episode.conjugate)[..., None])[..., 0]
    entropy = -(log_chances.exp() * log_chances).sum(2)
    expected_reward = (chosen * advantage + _ENTROPY_REWARD * entropy).sum(1).mean()
    # Every step's decision is graded, so that the probability means something along the way.
    truth = present[:, None].expand_as(episode.logits)
    classification = binary_cross_entropy_with_logits(episode.logits, truth)
    baseline_error = mse_loss(episode.baselines, reward)
    loss: Tensor = classification + baseline_error - _POLICY_WEIGHT * expected_reward
    return loss


@torch.no_grad()
def _every_value(encoder: ValueEncoder, examples: Examples) -> Tensor:
    """Each band's value in each of its four states."""
    bands = torch.split(torch.from_numpy(examples.band_features).flatten(0, 1), 4_096)
    patches = torch.split(torch.from_numpy(examples.patch_features).flatten(0, 1), 4_096)
    values = [
        torch.stack([encoder(b.float(), p.float(), s.expand(len(b), 2)) for s in _SEEN], 1).half()
        for b, p in zip(bands, patches, strict=True)
    ]
    return torch.cat(values).view(*examples.edges.shape[:2], len(_SEEN), -1)


def _descend(
    parameters: Iterable[Tensor],
    loss: Callable[[], Tensor],
    steps: int,
    peak_rate: float,
    report: Callable[[float], None],
) -> None:
    parameters = list(parameters)
    optimizer = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, peak_rate, total_steps=steps, pct_start=0.1
    )
    for step in range(steps):
        optimizer.zero_grad()
        torch.autograd.backward(loss())
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        report((step + 1) / steps)
