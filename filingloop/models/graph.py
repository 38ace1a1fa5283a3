"""Writes an encoder as an int8 graph for ONNX Runtime, which takes one sequence at a time."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from filingloop.models.fusing import Affine, Fused
from filingloop.schemas.model import Task

Weights = NDArray[np.float32]
Value = str | NDArray[Any]  # the name of a result, or a constant

_RUNTIME = "com.microsoft"
# Without VNNI, x86 adds pairs of int8 products in 16 bits. With weights of 7 bits, 2 * 255 * 64 still fits.
_LARGEST_WEIGHT = 64


def write_graph(fused: Fused[Weights], task: Task, path: Path) -> None:
    """In the runtime's own fused operators."""
    graph, first = _Graph(fused.epsilon), (np.array([0]), np.array([1]), np.array([1]))
    inputs = ["ids"] if fused.types is None else ["ids", "types"]
    positions = graph.add("Slice", fused.positions, np.array([0]), graph.add("Shape", "ids", start=1))
    if fused.types is not None:
        positions = graph.add("Add", graph.add("Gather", fused.types, "types"), positions)
    states = graph.normalised(graph.add("Gather", fused.words, "ids"), positions, fused.norm)
    for layer in fused.layers:
        queries, keys, values = graph.thirds(graph.projected(states, layer.projections))
        if task is Task.RANK and layer is fused.layers[-1]:  # nothing will look at the other tokens
            states, queries = graph.add("Slice", states, *first), graph.add("Slice", queries, *first)
        attended = graph.add("MultiHeadAttention", queries, keys, values, num_heads=fused.heads, domain=_RUNTIME)
        states = graph.normalised(graph.projected(attended, layer.attended), states, layer.attended_norm)
        widened = graph.add("Gelu", graph.projected(states, layer.widened), domain=_RUNTIME)
        states = graph.normalised(graph.projected(widened, layer.narrowed), states, layer.norm)
    if task in (Task.RANK, Task.EMBED):
        states = graph.add("ReduceMean", states, np.array([1]), keepdims=0)
    if fused.pooler:
        states = graph.add("Tanh", graph.exact(states, fused.pooler))
    result = graph.exact(states, fused.head) if fused.head else states
    whole = helper.make_graph(
        graph.nodes,
        task,
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in inputs],
        [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)],
        graph.constants,
    )
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
    # In a file of their own, the embeddings are mapped: workers share them, and read only the rows that they use.
    model = helper.make_model(whole, opset_imports=versions, ir_version=9)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")


def trace_graph(network: torch.nn.Module, path: Path) -> None:
    """Of any architecture. It takes many times as long to make, and runs about a third slower."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    ids, names = torch.arange(5, 22).unsqueeze(0), ["ids", "types"]
    shapes = {name: {1: "length"} for name in names}
    weights = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
    with TemporaryDirectory(dir=path.parent) as folder:
        torch.onnx.export(
            network, (ids, ids * 0), input_names=names, opset_version=18, dynamo=True, dynamic_shapes=shapes
        ).save(full := Path(folder, "fp32.onnx"), external_data=True)
        quantize_dynamic(full, path, ["MatMul"], use_external_data_format=True, **weights)


class _Graph:
    def __init__(self, epsilon: float) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._epsilon = epsilon

    def add(self, operator: str, *inputs: Value, results: int = 1, **attributes: Any) -> str:
        """The name of its first result. The others have primes after it."""
        name = f"{operator}{len(self.nodes)}"
        names = [name + "'" * number for number in range(results)]
        self.nodes.append(helper.make_node(operator, list(map(self._name, inputs)), names, **attributes))
        return name

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def exact(self, states: str, projection: Affine[Weights]) -> str:
        return self.add("Add", self.add("MatMul", states, projection.weight.T), projection.bias)

    def projected(self, states: str, projection: Affine[Weights]) -> str:
        scales = np.maximum(np.abs(projection.weight).max(1), 1e-12) / _LARGEST_WEIGHT  # one for each output
        weight = np.rint(projection.weight.T / scales).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", states, weight, scales, "", projection.bias, domain=_RUNTIME)

    def thirds(self, states: str) -> tuple[str, str, str]:
        name = self.add("Split", states, results=3, axis=2, num_outputs=3)
        return name, f"{name}'", f"{name}''"

    def normalised(self, states: str, residual: str, norm: Affine[Weights]) -> str:
        return self.add("LayerNormalization", self.add("Add", states, residual), *norm, epsilon=self._epsilon)
