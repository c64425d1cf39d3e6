"""A twin in a graph reads the __constant__ data that the graph's own nodes write."""

from pathlib import Path

import pytest
from harness import Gpu

pytestmark = pytest.mark.simulated

GRAPHS = Path(__file__).with_name("graphs.cu")


@pytest.mark.parametrize(
    ("scenario", "output"),
    [("constants_written_by_nodes", "6 nodes\n 15 6\n 21 6\n"), ("child_replaced", "1 nodes\n 10\n 14\n")],
)
def test_a_twin_reads_what_its_graph_wrote(gpu: Gpu, scenario: str, output: str):
    run = gpu.undisturbed([gpu.compile(GRAPHS, "-lcuda"), "alone", scenario])
    assert run.stdout == f"{scenario}:\n{output}"
