"""Each learner's own loss is held to Avalanche's, which the `benchmarks` extra installs."""

import importlib.util

import pytest

from analysis.continual import sources
from analysis.continual.engine import Engine
from analysis.continual.orders import Orders
from tests.support.vectors import overlapping

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("avalanche"), reason="Avalanche is absent."),
]
DATA = overlapping((90, 140, 60, 115, 70))
CURRICULUM = [(1, 3), (0,), (2, 4)]


@pytest.mark.parametrize("head", ["running", "mlp:hidden=16"])
@pytest.mark.parametrize(
    "learner",
    ["vanilla", "ewc:strength=60", "lwf:temperature=2", "er-ace:buffer=0.1", "der++:buffer=0.1"],
)
def test_a_learner_scores_as_avalanches_does(learner, head):
    from benchmarks.avalanche_continual import AvalancheRun

    source = sources.parse(f"{learner}:head={head}:lr=0.02:batch_size=16:epochs=2")
    ours = Engine(DATA, source, 1, "cpu", uses_autograd=True)
    theirs = AvalancheRun(DATA, source, 1, shares_draws=True).run(CURRICULUM)
    assert ours.sweep(Orders.from_curricula([CURRICULUM]))[0] == pytest.approx(theirs, abs=0.002)
