"""Makes the 8-bit copy of an embedding model, and checks it against the model.

The libraries' own dynamic quantisation gives all tokens of a batch one scale, so a text's vector would depend
on the texts beside it. Here each token has its own. Weights use seven of their bits, since sums of eight
overflow on processors without VNNI, and the vectors would then depend on the processor.
"""

import io
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from .embedder import unit
from .published_model import PublishedModel
from .quantised_model import QuantisedModel

_MOST_TOKENS = 1024
"""Exported attention takes memory by the square of a text's length."""
_PROBES = (
    "Was the refund approved?",
    "Is the shipment delayed?",
    "amount: 1250.40\nreason: the parcel arrived late and was damaged",
    ' search_flights {"from": "ZRH", "to": "São Paulo", "seats": 2} ',
    "Der Antrag wurde abgelehnt. 申请已被拒绝。",
    "no",
    "",
    "The patient was sent home, and is to come back in two weeks. " * _MOST_TOKENS,
)
_MOST_EXPORT_ERROR = 0.0001
_MOST_ROUNDING_ERROR = 0.05
"""How far a probe's vector may move, as a share of the distance between probes, which differs by model."""


def quantised(model: PublishedModel) -> bytes:
    """An ONNX file that also holds the tokenizer and the prompts. Raises if it would not be a true copy."""
    if model.network.device.type == "cuda":
        raise ValueError("it runs on a GPU")
    if model.network.max_seq_length > _MOST_TOKENS:
        raise ValueError(f"it reads more than {_MOST_TOKENS:,} tokens")
    expected = _probed(model)
    network = _exported(model)
    _check(network, expected, _MOST_EXPORT_ERROR)
    _quantise(network)
    _check(network, expected, _MOST_ROUNDING_ERROR)
    content: bytes = network.SerializeToString()
    return content


def _probed(model: PublishedModel | QuantisedModel) -> np.ndarray:
    return unit(np.vstack([model.encode(_PROBES, prompt)[0] for prompt in dict.fromkeys(model.prompts)]))


def _check(network: onnx.ModelProto, expected: np.ndarray, most: float) -> None:
    found = _probed(QuantisedModel(network.SerializeToString()))
    error = (1 - (found * expected).sum(axis=1)).max() / (1 - expected @ expected.T).mean()
    if not error <= most:
        raise ValueError(f"its vectors move by {error:.2%} of the distance between texts")


class _Unpadded(torch.nn.Module):
    """From texts of one length, as tokens, to their vectors."""

    def __init__(self, network: Any, has_token_types: bool) -> None:
        super().__init__()
        self.network, self.has_token_types = network, has_token_types

    def forward(self, tokens: torch.Tensor) -> Any:
        features = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        if self.has_token_types:
            features["token_type_ids"] = torch.zeros_like(tokens)
        return self.network(features)["sentence_embedding"]


def _exported(model: PublishedModel) -> onnx.ModelProto:
    published = model.network.to("cpu", torch.float32)
    published.transformers_model.set_attn_implementation("eager")
    example, file = published.preprocess([_PROBES[0]] * 2), io.BytesIO()
    torch.onnx.export(
        _Unpadded(published, "token_type_ids" in example).eval(),
        (example["input_ids"],),
        file,  # type: ignore[arg-type]
        input_names=["tokens"],
        dynamic_axes={"tokens": {0: "texts", 1: "length"}},
        opset_version=17,
        dynamo=False,
    )
    tokenizer = Tokenizer.from_str(published.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(published.max_seq_length, direction=published.tokenizer.truncation_side)
    network = onnx.load_from_string(file.getvalue())
    helper.set_model_props(network, {"tokenizer": tokenizer.to_str(), **model.prompts._asdict()})
    return network


def _quantise(network: onnx.ModelProto) -> None:
    """Each product with a matrix of weights becomes one of integers."""
    graph = network.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes: dict[str, onnx.NodeProto] = {}

    def constant(name: str, value: Any) -> str:
        constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def add(operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        """Products that share an input also share its rounding."""
        nodes.setdefault(output, helper.make_node(operator, inputs, [output], **attributes))
        return output

    step, zero = constant("int8.step", np.float32(1 / 127)), constant("int8.zero", np.uint8(128))
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in constants:
            nodes[node.output[0]] = node
            continue
        (x, w), (y,) = node.input, node.output
        weights = numpy_helper.to_array(constants[w])
        steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / 63
        integers = constant(f"{w}.int8", np.round(weights / steps).astype(np.int8))
        highest = add("ReduceMax", [x], f"{x}.highest", axes=[-1])
        lowest = add("ReduceMin", [x], f"{x}.lowest", axes=[-1])
        scale = add("Max", [highest, add("Neg", [lowest], f"{x}.deepest")], f"{x}.scale")
        rounded = add("QuantizeLinear", [add("Div", [x, scale], f"{x}.scaled"), step, zero], f"{x}.uint8")
        factors = [rounded, integers, step, constant(f"{w}.steps", steps), zero]
        add(
            "Mul",
            [add("MatMulIntegerToFloat", factors, f"{y}.scaled_product", domain="com.microsoft"), scale],
            y,
        )
    used = {name for node in nodes.values() for name in node.input}
    kept = [tensor for name, tensor in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(list(nodes.values()), graph.name, graph.input, graph.output, kept))
    network.opset_import.append(helper.make_opsetid("com.microsoft", 1))
