"""How far training has come, kept in one safetensors file."""

import json
import time
from collections import defaultdict
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

_LEAST_SECONDS = 15  # between saves within an epoch
_MOST_SHARE = 0.02  # of the time, that saving may take


class Checkpoint:
    def __init__(self, path: Path | None, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        """Loads the file into the network and the optimizer, if there is one. Training of seconds needs no path."""
        self._path, self._optimizer = path, optimizer
        self._weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._best: dict[str, torch.Tensor] = {}
        self._next_save = time.monotonic() + _LEAST_SECONDS
        self.step = 0
        self.scores: list[float] = []
        if path and path.exists():
            self._load(path)

    def note_score(self, score: float) -> None:
        self.scores.append(score)
        if score == max(self.scores):
            self._best = {name: weight.detach().to("cpu", copy=True) for name, weight in self._weights.items()}

    def restore_best(self) -> None:
        self._set_weights(self._best)

    def save(self, *, now: bool) -> None:
        if not self._path or (not now and time.monotonic() < self._next_save):
            return
        started = time.monotonic()
        parts = {"weights": self._weights, "best": self._best, **self._optimizer.state_dict()["state"]}
        tensors = {f"{part}/{name}": each.detach() for part, named in parts.items() for name, each in named.items()}
        partial = self._path.with_suffix(".partial")
        save_file(tensors, partial, {"progress": json.dumps([self.step, self.scores])})
        partial.replace(self._path)
        self._next_save = time.monotonic() + max(_LEAST_SECONDS, (time.monotonic() - started) / _MOST_SHARE)

    def _load(self, path: Path) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        with safe_open(path, "pt") as file:
            self.step, self.scores = json.loads(file.metadata()["progress"])
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                part, name = key.split("/")
                parts[part][name] = file.get_tensor(key).clone()
        self._set_weights(parts.pop("weights"))
        self._best = parts.pop("best")
        moments = {int(index): named for index, named in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    @torch.no_grad()
    def _set_weights(self, weights: dict[str, torch.Tensor]) -> None:
        for name, weight in self._weights.items():
            weight.copy_(weights[name])
