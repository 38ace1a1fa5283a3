"""Runs in an environment of its own: the seconds that each back end of sentence-transformers takes, on one core."""

import json
import os
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

import onnxruntime
import torch
from sentence_transformers import CrossEncoder, export_dynamic_quantized_onnx_model

BATCHES, ROUNDS = (1, 4, 32), 3


def seconds(model: CrossEncoder, pairs: list[list[str]]) -> float:
    """At its best batch size. It sorts by length itself."""

    def once(size: int) -> float:
        started = time.perf_counter()
        model.predict(pairs, batch_size=size)
        return time.perf_counter() - started

    best = min(BATCHES, key=once)
    return median(once(best) for _ in range(ROUNDS))


if __name__ == "__main__":
    (folder, pairs), options = json.load(sys.stdin), onnxruntime.SessionOptions()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    options.intra_op_num_threads = 1
    with TemporaryDirectory() as scratch:
        exported = CrossEncoder(folder, backend="onnx")
        exported.save_pretrained(scratch)
        export_dynamic_quantized_onnx_model(exported, "avx512_vnni", scratch)
        int8 = {"file_name": "onnx/model_qint8_avx512_vnni.onnx", "session_options": options}
        models = {
            "torch bf16": CrossEncoder(folder, model_kwargs={"dtype": "bfloat16"}),
            "ONNX int8": CrossEncoder(scratch, backend="onnx", model_kwargs=int8),
            "OpenVINO": CrossEncoder(folder, backend="openvino"),
        }
        print(json.dumps({f"sentence-transformers, {name}": seconds(model, pairs) for name, model in models.items()}))
