"""This package trains continual learners on curricula, and predicts which curriculum is best.

Simulating needs only numpy and torch, and only `engine`, `fast` and `autograd` import torch.
docs/analysis/continual-learners.md has the definitions.
"""

LEARNERS = {
    "vanilla": "analysis.continual.learners.vanilla:Vanilla",
    "ewc": "analysis.continual.learners.ewc:Ewc",
    "lwf": "analysis.continual.learners.lwf:Lwf",
    "replay": "analysis.continual.learners.replay:Replay",
    "er-ace": "analysis.continual.learners.er_ace:ErAce",
    "der++": "analysis.continual.learners.der:Der",
    "joint": "analysis.continual.learners.joint:Joint",
    "nearest-mean": "analysis.continual.learners.nearest_mean:NearestMean",
}
PAPER_LEARNERS = ("vanilla", "ewc", "lwf", "replay")
REPLAY_LEARNERS = ("replay", "er-ace", "der++")
# These have the same α on every curriculum, so they rank none.
ORDER_FREE_LEARNERS = ("joint", "nearest-mean")
