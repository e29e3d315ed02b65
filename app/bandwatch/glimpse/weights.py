"""The agent's weights on disk: one safetensors file with versioned JSON metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from bandwatch.errors import ModelError
from bandwatch.files import replacing
from bandwatch.glimpse.network import Network
from bandwatch.glimpse.results import TARGETS
from bandwatch.shipped import shipped

SHIPPED_WEIGHTS = shipped("models/glimpse.safetensors")

_KEY = "bandwatch.glimpse"
_VERSION = 1  # rises with any change to the features or the network


def save_network(network: Network, path: Path, training: dict[str, Any]) -> None:
    metadata = json.dumps({"version": _VERSION, "targets": TARGETS, "training": training})
    with replacing(path) as draft:
        draft.write_bytes(save(network.state_dict(), {_KEY: metadata}))


def load_network(path: Path = SHIPPED_WEIGHTS) -> Network:
    network = Network()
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
