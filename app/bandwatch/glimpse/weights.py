"""A network's weights on disk: one safetensors file with versioned JSON metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from bandwatch.errors import ModelError
from bandwatch.files import replacing
from bandwatch.glimpse.results import TARGETS
from bandwatch.shipped import shipped

SHIPPED_WEIGHTS = shipped("models/glimpse.safetensors")
SHIPPED_NAMER = shipped("models/namer.safetensors")

_KEY = "bandwatch.glimpse"
_VERSION = 2  # rises with any change to the features or the networks


def save_network(network: nn.Module, path: Path, training: dict[str, Any]) -> None:
    metadata = json.dumps({"version": _VERSION, "targets": TARGETS, "training": training})
    with replacing(path) as draft:
        draft.write_bytes(save(network.state_dict(), {_KEY: metadata}))


def load_network[Module: nn.Module](network: Module, path: Path) -> Module:
    try:
        with safe_open(path, "pt") as file:
            version = json.loads(file.metadata()[_KEY])["version"]
            if version != _VERSION:
                raise ModelError(
                    f"{path.name} is version {version} of the agent's weights, and this Bandwatch "
                    f"reads version {_VERSION}. Use the weights that came with it."
                )
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"Cannot read the agent's weights from {path}. Install Bandwatch again."
        ) from error
    return network.eval().requires_grad_(False)
