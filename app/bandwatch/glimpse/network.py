"""The agent's network: encoders, a recurrent core, and heads for location, decision and baseline.

One set of weights serves every target, which it is told with each location.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, relu

from bandwatch.glimpse.features import BAND_FEATURES, PATCH_FEATURES
from bandwatch.glimpse.results import GLIMPSE_COUNT, TARGETS

CLASSES = (*TARGETS, "other")

_ENCODING, _STATE, _POINTER = 128, 256, 64
_LOCATION_FEATURES = 8 + len(TARGETS)

# Takes each window's band and which of its planes are now seen; returns the band's new value.
Look = Callable[[Tensor, Tensor], Tensor]
# Takes the location head's scores, at minus infinity where already seen; returns one index each.
Policy = Callable[[Tensor], Tensor]


def likeliest(scores: Tensor) -> Tensor:
    return scores.argmax(1)


class Episode(NamedTuple):
    """A batch of searches. Each tensor has a row for each window and a column for each step."""

    bands: Tensor
    conjugate: Tensor
    logits: Tensor  # of the decision that the target is there
    baselines: Tensor
    location_scores: Tensor  # with a last axis of band × plane
    beliefs: Tensor  # a column for each band instead: the logit that it is the target, at the end


class ValueEncoder(nn.Module):
    """Encodes all that is known of a band: its spectrum, and those of its patches seen so far."""

    def __init__(self) -> None:
        super().__init__()
        self.band_scale = nn.BatchNorm1d(BAND_FEATURES, affine=False, momentum=None)
        self.patch_scale = nn.BatchNorm1d(2 * PATCH_FEATURES, affine=False, momentum=None)
        self.band = nn.Linear(BAND_FEATURES, 384)
        self.patches = nn.Linear(2 * (PATCH_FEATURES + 1), 384, bias=False)
        self.layers = nn.Sequential(
            nn.SiLU(), nn.Linear(384, 192), nn.SiLU(), nn.Linear(192, _ENCODING), nn.SiLU()
        )
        self.classes = nn.Linear(_ENCODING, len(CLASSES))

    def unseen(self, band: Tensor) -> Tensor:
        value: Tensor = self.layers(self.band(self.band_scale(band)))
        return value

    def forward(self, band: Tensor, patches: Tensor, seen: Tensor) -> Tensor:
        shown = self.patch_scale(patches.flatten(1)).view_as(patches) * seen[..., None]
        hidden = self.band(self.band_scale(band))
        value: Tensor = self.layers(hidden + self.patches(torch.cat([shown.flatten(1), seen], 1)))
        return value

    def belief(self, values: Tensor, targets: Tensor) -> Tensor:
        """The logit that each band of each window is that window's target."""
        chances = (self.classes(values).softmax(2) * one_hot(targets, len(CLASSES))[:, None]).sum(2)
        return torch.logit(chances, eps=1e-5)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.value_encoder = ValueEncoder()
        self.location_encoder = nn.Linear(_LOCATION_FEATURES, _ENCODING)
        self.fusion = nn.Linear(2 * _ENCODING, _STATE)
        self.core = nn.RNNCell(_STATE, _STATE, nonlinearity="relu")
        self.decision_head = nn.Linear(_STATE, 1)
        self.baseline_head = nn.Linear(_STATE, 1)
        # The location head gives each band two scores, one for each plane.
        self.location_from_state = nn.Linear(_STATE, _POINTER)
        self.location_from_band = nn.Linear(_LOCATION_FEATURES, _POINTER)
        self.location_head = nn.Sequential(
            nn.ReLU(), nn.Linear(_POINTER, _POINTER // 2), nn.ReLU(), nn.Linear(_POINTER // 2, 2)
        )

    def forward(
        self, values: Tensor, edges: Tensor, targets: Tensor, look: Look, policy: Policy = likeliest
    ) -> Episode:
        """Search a batch, from each band's unseen value and its edges as shares of the span."""
        count, band_count, _ = values.shape
        rows = torch.arange(count)
        low, high = edges.unbind(2)
        shared = high[:, None].minimum(high[..., None]) - low[:, None].maximum(low[..., None])
        union = high[:, None].maximum(high[..., None]) - low[:, None].minimum(low[..., None])
        overlap = relu(shared) / union
        target_codes = one_hot(targets, len(TARGETS))[:, None].expand(-1, band_count, -1)
        fixed = torch.cat([torch.stack([(low + high) / 2, high - low], 2), target_codes], 2)
        beliefs = self.value_encoder.belief(values, targets)
        seen, state = torch.zeros(count, band_count, 2), torch.zeros(count, _STATE)

        def locations() -> Tensor:
            belief = torch.stack([beliefs / 4, beliefs.sigmoid()], 2)
            return torch.cat([fixed, belief, seen, overlap @ seen - seen], 2)

        steps, places = [], locations()
        for _ in range(GLIMPSE_COUNT):
            pointer = self.location_from_band(places) + self.location_from_state(state)[:, None]
            scores = self.location_head(pointer).masked_fill(seen > 0, -torch.inf).flatten(1)
            choice = policy(scores)
            band, plane = choice // 2, choice % 2
            seen[rows, band, plane] = 1
            value = look(band, seen[rows, band])
            beliefs[rows, band] = self.value_encoder.belief(value[:, None], targets)[:, 0]
            places = locations()
            location = relu(self.location_encoder(places[rows, band]))
            state = self.core(relu(self.fusion(torch.cat([value, location], 1))), state)
            logit, baseline = self.decision_head(state), self.baseline_head(state.detach())
            steps.append((band, plane > 0, logit[:, 0], baseline[:, 0], scores))
        bands, conjugate, logits, baselines, location_scores = (
            torch.stack(column, 1) for column in zip(*steps, strict=True)
        )
        return Episode(bands, conjugate, logits, baselines, location_scores, beliefs)
