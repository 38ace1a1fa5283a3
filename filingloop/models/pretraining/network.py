"""An encoder with a head for each pre-training objective. Only the encoder is kept."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional
from transformers import AutoModelForMaskedLM

from filingloop.models.encoder import Tokens
from filingloop.models.pretraining.draws import LONGEST_SPAN, ORDERS
from filingloop.models.torch_encoder import Network
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import Task
from filingloop.schemas.training import Exercise


class _CorpusWords(nn.Module):
    """Word embeddings of which only the corpus's learn. Stepping the whole table would cost more than the encoder."""

    def __init__(self, whole: nn.Embedding, words: torch.Tensor) -> None:
        super().__init__()
        self._words, self._padding = words, whole.padding_idx
        self.table, self.own = nn.Buffer(whole.weight.detach()), nn.Parameter(whole.weight.detach()[words])
        self.rows = nn.Buffer(torch.full((len(self.table),), -1).index_copy(0, words, torch.arange(len(words))))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        rows = self.rows[ids]
        return torch.where(rows[..., None] < 0, self.table[ids], functional.embedding(rows.clamp(0), self.own))

    def whole(self) -> nn.Embedding:
        table = self.table.index_copy(0, self._words.to(self.table.device), self.own.detach())
        return nn.Embedding.from_pretrained(table, freeze=False, padding_idx=self._padding)


class Pupil(Network):
    def __init__(self, base: Path, words: Sequence[int]) -> None:
        """It guesses only among `words`, the corpus's tokens. Scoring all would cost more than a small encoder does."""
        super().__init__(base, Task.EMBED, dtype="float32")
        width, word_width = self.model.config.hidden_size, self.model.get_input_embeddings().embedding_dim
        word_head, bias, self.is_head_new = _word_head(base)
        self.words = nn.Buffer(torch.tensor(words))
        self.model.set_input_embeddings(_CorpusWords(self.model.get_input_embeddings(), self.words))
        self.heads = nn.ParameterDict(
            {
                "exercises": nn.Parameter(torch.zeros(len(Exercise), word_width)),
                "word": word_head,
                "word_bias": nn.Parameter(bias[self.words]),
                "place_in_span": nn.Embedding(LONGEST_SPAN, width),
                "span": nn.Sequential(
                    *(nn.Linear(5 * width, width), nn.ReLU(), nn.LayerNorm(width)),
                    *(nn.Linear(width, word_width), nn.ReLU(), nn.LayerNorm(word_width)),
                ),
                "capital": nn.Linear(width, 2),
                "order": nn.Linear(width, len(ORDERS)),
                "pair": nn.Linear(width, 2),
            }
        )

    def states(self, batch: Sequence[Tokens], exercise: Exercise) -> tuple[torch.Tensor, torch.Tensor]:
        """Each token's, and each sequence's mean."""
        ids, types, mask = self.padded(batch)
        words = self.model.get_input_embeddings()(ids) + self.heads["exercises"][list(Exercise).index(exercise)]
        states = self.output(types, mask, inputs_embeds=words).last_hidden_state
        return states, (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def word_losses(self, guesses: torch.Tensor, ids: Sequence[int]) -> torch.Tensor:
        logits = functional.linear(guesses, self.model.get_input_embeddings().own, self.heads["word_bias"]).float()
        wanted = torch.searchsorted(self.words, torch.tensor(ids, device=self.words.device))
        return functional.cross_entropy(logits, wanted, reduction="none")

    def finished(self) -> Network:
        """With its word embeddings as one table again."""
        self.model.set_input_embeddings(self.model.get_input_embeddings().whole())
        return self


def _word_head(base: Path) -> tuple[nn.Module, torch.Tensor, bool]:
    """The model's own masked-word head, short of its last layer; that layer's bias; and whether it had none."""
    whole, loading = AutoModelForMaskedLM.from_pretrained(
        base, use_safetensors=True, trust_remote_code=False, dtype="float32", output_loading_info=True
    )
    head, *others = (child for child in whole.children() if child is not whole.base_model)
    if others:
        raise ModelUnavailable(
            f"only BERT, RoBERTa, XLM-R and ALBERT can be pre-trained, not {whole.config.model_type}"
        )
    decoder = whole.get_output_embeddings()
    head.set_submodule(next(name for name, each in head.named_modules() if each is decoder), nn.Identity())
    is_new = bool(loading["missing_keys"])
    return head, torch.zeros(decoder.out_features) if is_new else decoder.bias.detach(), is_new
