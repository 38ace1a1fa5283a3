"""A hash of the filing assigns its labels to training, calibration or the gate, once and for all."""

import hashlib
from enum import StrEnum

from filingloop.schemas.label import Label


class Part(StrEnum):
    TRAINING = "training"
    CALIBRATION = "calibration"
    GATE = "gate"


def part_of(filing: str) -> Part:
    share = int.from_bytes(hashlib.sha256(filing.encode()).digest()[:4]) / 2**32
    return Part.GATE if share < 0.2 else Part.CALIBRATION if share < 0.35 else Part.TRAINING


def part_of_label(label: Label) -> Part:
    """Passages that belong to no filing go with their question."""
    return part_of(label.content or label.question)
