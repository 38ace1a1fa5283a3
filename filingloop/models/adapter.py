"""The Chinese reader: a LoRA adapter that comes with the package, merged once into the multilingual ranker."""

import hashlib
import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from filingloop.models.hub import verify_snapshot
from filingloop.schemas.checksums import is_intact, write_manifest
from filingloop.schemas.settings import Settings

ADAPTER = Path(__file__).with_name("chinese_reader.safetensors")  # `python -m benchmarks.fit_reader` rebuilds it
LORA_SCALE = 2


@cache
def revision() -> str:
    return hashlib.sha256(ADAPTER.read_bytes()).hexdigest()[:16]


def merged(base: Path) -> Path:
    """A folder with the reader as a plain transformers model. It appears whole or not at all."""
    folder = Settings().cache / "models" / f"chinese-reader-weights-{revision()}"
    if not is_intact(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            if not is_intact(folder):
                shutil.rmtree(folder, ignore_errors=True)
                (partial := Path(scratch, "model")).mkdir()
                verify_snapshot(base)
                _merge(base, partial)
                write_manifest(partial)
                partial.rename(folder)
    return folder


def _merge(base: Path, target: Path) -> None:
    from safetensors.numpy import load_file, save_file

    learned = {name.split("base_model.model.")[1]: each.astype("float32") for name, each in load_file(ADAPTER).items()}
    weights = {name: each for name, each in load_file(base / "model.safetensors").items() if "classifier" not in name}
    for name, weight in learned.items():
        layer, is_lora, _ = name.partition(".lora_A.")
        if is_lora:
            change = learned[name.replace("lora_A", "lora_B")] @ weight
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"] + LORA_SCALE * change
        elif "lora_" not in name:
            weights[name] = weight
    save_file(weights, target / "model.safetensors", {"format": "pt"})
    config = json.loads((base / "config.json").read_bytes())
    own = {name: each for name, each in config.items() if "label" not in name and "sbert" not in name}
    (target / "config.json").write_text(json.dumps(own | {"architectures": ["XLMRobertaForQuestionAnswering"]}))
    for path in base.glob("*token*.json"):
        shutil.copyfile(path, target / path.name)
