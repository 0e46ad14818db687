"""Continual learners on every order of some classes, and designers that predict the best order.

Simulating needs only numpy, scipy, pandas and torch. Only `engine` and `blocks` import torch.
docs/continual.md has the definitions.
"""

LEARNERS = {
    "vanilla": "analysis.continual.learners.vanilla:Vanilla",
    "ewc": "analysis.continual.learners.ewc:Ewc",
    "lwf": "analysis.continual.learners.lwf:Lwf",
    "replay": "analysis.continual.learners.replay:Replay",
}
