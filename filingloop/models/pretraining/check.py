"""How well an encoder serves a real task. Its masked-word loss can fall while that gets worse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from filingloop.models.texts.head import Features, Matrix
from filingloop.models.texts.pooling import unit, windows
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training.linear import balanced, ridge

_FOLDS = 5
_BATCH = 16


class Check(NamedTuple):
    """With `classes`, texts are classified. Without, each text's first half must find its second among the others'."""

    texts: list[str]
    classes: list[str]

    @property
    def name(self) -> str:
        return "macro_f1" if self.classes else "retrieval_mrr"

    def score(self, tokenizer: Tokenizer, network: Network) -> float:
        if self.classes:
            return _macro_f1(_vectors(tokenizer, network, self.texts), self.classes)
        firsts = _vectors(tokenizer, network, [text[: len(text) // 2] for text in self.texts])
        likeness = firsts @ _vectors(tokenizer, network, [text[len(text) // 2 :] for text in self.texts]).T
        return float(np.mean(1 / (likeness >= likeness.diagonal()[:, None]).sum(1)))


@torch.no_grad()
def _vectors(tokenizer: Tokenizer, network: Network, texts: Sequence[str]) -> Matrix:
    """Of each text's first window."""
    network.eval()
    sequences = [windows(tokenizer, text)[0] for text in texts]
    order = np.argsort([len(each.ids) for each in sequences])
    batches = ([sequences[at] for at in order[start : start + _BATCH]] for start in range(0, len(order), _BATCH))
    found = unit(torch.cat([network(*network.padded(batch)) for batch in batches]).cpu().numpy()[order.argsort()])
    return unit(found - found.mean(0))


def _macro_f1(vectors: Matrix, classes: Sequence[str]) -> float:
    """Cross-validated, with the head that `train classify` fits, but on the vectors alone."""
    names, wanted = np.unique(classes, return_inverse=True)
    targets, found = np.eye(len(names), dtype=np.float32)[wanted], np.zeros_like(wanted)
    features = Features(vectors, sparse.csr_array((len(vectors), 0), dtype=np.float32))
    for fold in range(_FOLDS):
        held = np.argsort(wanted, kind="stable")[fold::_FOLDS]
        shown = np.setdiff1d(np.arange(len(wanted)), held)
        found[held] = ridge(features[shown], targets[shown], balanced(targets[shown]))(features[held]).argmax(1)
    right, given, there = (np.bincount(each, minlength=len(names)) for each in (found[found == wanted], found, wanted))
    return float(np.mean(2 * right / (given + there)))
