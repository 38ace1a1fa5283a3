"""Encoders with random weights, and the packed pass on whatever device there is."""

import torch
import transformers

from filingloop.models import fusing, packed
from filingloop.models.device import has_cuda, torch_device
from filingloop.models.torch_encoder import Network
from filingloop.schemas.model import Task

DEVICE = torch_device()
VOCABULARY = 200
_HEADS = {
    Task.READ: "ForQuestionAnswering",
    Task.RANK: "ForSequenceClassification",
    Task.TAG: "ForTokenClassification",
    Task.EMBED: "Model",
}


def random_model(folder, family, task):
    """Its biases and normalisations are random too, or putting one in the wrong place would not show."""
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 3, "intermediate_size": 64}
    types = 2 if family in ("Bert", "Albert") else 1
    config = getattr(transformers, f"{family}Config")(vocab_size=VOCABULARY, type_vocab_size=types, **sizes)
    torch.manual_seed(0)
    model = getattr(transformers, family + _HEADS[task])(config)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.half().save_pretrained(folder)
    return folder


def packed_encoder(folder, task, scratch, dtype=None):
    packed.save(fusing.fuse(Network(folder, task, dtype="float32").model, task), path := scratch / "packed")
    return packed.PackedEncoder(path, task, DEVICE, dtype or (torch.float16 if has_cuda() else torch.float32))
