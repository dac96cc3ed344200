"""Running an ONNX model, or a part of one."""

import graphlib
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import ArrayLike

import rlkernel
from rlkernel_voice_rl.arrays import Array


class Session:
    """An onnxruntime session on the CPU, with as many threads as torch has."""

    def __init__(self, model: onnx.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = 4  # Errors are raised, and need not be printed too.
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, tensors: Mapping[str, Array]) -> list[Array]:
        """Run the model and return its outputs. Tensors that it does not take are ignored."""
        return list(self._session.run(None, {name: tensors[name] for name in self._inputs}))


def subgraph(
    model: onnx.ModelProto, given: Collection[str], wanted: Sequence[str]
) -> onnx.ModelProto:
    """Extract the nodes that compute the float tensors ``wanted`` from ``given`` and the inputs.

    onnx's own extractor needs every tensor's shape, which it cannot infer for a Piper voice.
    """
    nodes = list(upstream(model.graph, *wanted, given=given))
    needed = {*wanted, *(name for node in nodes for name in node.input)}
    inputs = [each for each in model.graph.input if each.name in needed]
    inputs += [_float(name) for name in given if name in needed]
    weights = [each for each in model.graph.initializer if each.name in needed]
    graph = onnx.helper.make_graph(nodes[::-1], "part", inputs, [*map(_float, wanted)], weights)
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def add_nodes(
    graph: onnx.GraphProto,
    text: str,
    prefix: str,
    given: Mapping[str, str],
    constants: Mapping[str, ArrayLike],
) -> None:
    """Append the nodes of a function in ONNX's syntax, and its constants. ``sort`` places them.

    The names in ``given`` stand for tensors of the graph. Any other becomes ``PREFIX.NAME``.
    """

    def named(name: str) -> str:
        return given.get(name, f"{prefix}.{name}")

    for node in onnx.parser.parse_function(f'<opset_import: ["" : 15]> {text}').node:
        node.input[:], node.output[:] = map(named, list(node.input)), map(named, list(node.output))
        graph.node.append(node)
    for name, value in constants.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), named(name)))


def rewire(graph: onnx.GraphProto, names: Mapping[str, str]) -> None:
    """Make the nodes that read some tensors read others instead."""
    for node in graph.node:
        if not names.keys().isdisjoint(node.input):
            node.input[:] = [names.get(name, name) for name in node.input]


def sort(graph: onnx.GraphProto) -> None:
    """Put the nodes in an order in which they can run, as ONNX requires."""
    nodes = list(graph.node)
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    needs = {i: [makers[n] for n in node.input if n in makers] for i, node in enumerate(nodes)}
    rank = {id(nodes[i]): n for n, i in enumerate(graphlib.TopologicalSorter(needs).static_order())}
    graph.node.sort(key=lambda node: rank[id(node)])


def strip_paths(model: onnx.ModelProto) -> None:
    """Shorten the absolute paths in a model's notes, where torch's exporter puts stack traces."""
    parts: list[onnx.ModelProto | onnx.GraphProto | onnx.NodeProto] = [model, model.graph]
    parts += model.graph.node
    for part in parts:
        if part.doc_string:
            part.doc_string = rlkernel.strip_paths(part.doc_string)
        for entry in part.metadata_props:
            entry.value = rlkernel.strip_paths(entry.value)


def downstream(graph: onnx.GraphProto, tensor: str) -> Iterator[onnx.NodeProto]:
    """The nodes that depend on a tensor, in the order in which they run."""
    reached = {tensor}
    for node in graph.node:
        if reached.intersection(node.input):
            reached.update(node.output)
            yield node


def upstream(
    graph: onnx.GraphProto, *tensors: str, given: Collection[str] = ()
) -> Iterator[onnx.NodeProto]:
    """The nodes on which tensors depend, the latest first, as far back as those ``given``."""
    reached = set(tensors)
    for node in reversed(graph.node):
        if reached.intersection(node.output).difference(given):
            reached.update(node.input)
            yield node


def _float(name: str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
