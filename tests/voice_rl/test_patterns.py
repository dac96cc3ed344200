import numpy as np
import onnx
from hypothesis import given
from hypothesis import strategies as st

from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.voices.piper.patterns import Patterns

IDS = st.sampled_from([0, 1, 2, 255])


def test_the_longest_string_is_found_where_it_begins():
    found = Patterns([(1, 2), (1, 2, 3), (3, 0)]).find(np.array([1, 2, 3, 1, 2, 4, 3]))
    assert found.tolist() == [1, -1, -1, 0, -1, -1, -1]


@given(
    st.lists(st.lists(IDS, min_size=1, max_size=4).map(tuple), max_size=8),
    st.lists(IDS, min_size=1, max_size=20),
)
def test_the_graph_finds_what_numpy_does(strings, sentence):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 15]>
        test (int64[1, T] input) => (int64[T] output) { output = Identity ("mine.found") }
    """)
    patterns, ids = Patterns(strings), np.array(sentence)
    patterns.add_to(model.graph, "input", "mine")
    onnx_graphs.sort(model.graph)
    (found,) = onnx_graphs.Session(model)({"input": ids[None]})
    assert found.tolist() == patterns.find(ids).tolist()
