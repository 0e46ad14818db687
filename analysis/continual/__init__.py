"""This package trains continual learners on curricula, and predicts which curriculum is best.

Simulating needs only numpy and torch, and only `engine`, `blocks` and `examples` import torch.
docs/analysis/continual-learners.md has the definitions.
"""

LEARNERS = {
    "vanilla": "analysis.continual.learners.vanilla:Vanilla",
    "ewc": "analysis.continual.learners.ewc:Ewc",
    "lwf": "analysis.continual.learners.lwf:Lwf",
    "replay": "analysis.continual.learners.replay:Replay",
}
