"""A learner's network is a body that gives features, a centre to subtract, and a head."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from analysis.continual.data import Vectors
from analysis.continual.draws import Draws
from analysis.continual.sources import OWN_HEAD, Source


class Network(nn.Module):
    centre: Tensor

    def __init__(self, body: nn.Module, head: nn.Module, width: int) -> None:
        super().__init__()
        self.body, self.head, self.width = body, head, width
        self.register_buffer("centre", torch.zeros(()))

    def forward(self, inputs: Tensor, kept: Tensor | None = None) -> Tensor:
        """`kept` has 1 for each feature that the paper's dropout keeps, and 0 for the others."""
        features = self.body(inputs)
        if kept is not None:
            features = features * kept * 2
        if self.centre.ndim:
            features = features - self.centre
        outputs: Tensor = self.head(features)
        return outputs


def build(
    source: Source, draws: Draws, output_count: int, given: nn.Module | None, example: Tensor
) -> Network:
    """Build the untrained network on the example's device. `given` is copied and left alone."""
    if (given is None) != (source.head != OWN_HEAD and source.train == "head"):
        raise ValueError(f"{source.name} {'needs a' if given is None else 'takes no'} network.")
    module = _copy_to(nn.Flatten() if given is None else given, example.device)
    if source.head == OWN_HEAD:
        _check_own(module, example, output_count)
        return Network(nn.Identity(), module, 0)
    width = module(example).shape[1]
    if source.head == "mlp":
        hidden = _linear(draws.initial_weights(source.hidden, width, "hidden"))
        layers = [hidden, nn.ReLU(), _linear(draws.initial_weights(output_count, source.hidden))]
    else:
        layers = [_linear(draws.initial_weights(output_count, width))]
        layers += [nn.ReLU()] if source.head == "paper" else []
    return Network(module, nn.Sequential(*layers), width).to(example.device)


def measure(module: Any, examples: Vectors) -> tuple[int, float]:
    """Count a lab's network's weights and its operations for an example, or raise ValueError."""
    if not isinstance(module, nn.Module):
        raise ValueError(f"The model must be a torch.nn.Module, not {type(module).__name__}.")
    own, example = _copy_to(module, torch.device("cpu")), torch.tensor(examples[:2])
    with FlopCounterMode(display=False) as counter:
        _run_own(own, example)
    weight_count = sum(each.numel() for each in own.parameters() if each.requires_grad)
    return weight_count, counter.get_total_flops() / len(example)


def _copy_to(module: nn.Module, device: torch.device) -> nn.Module:
    return copy.deepcopy(module).to(device, torch.float32).eval()


def _run_own(module: nn.Module, example: Tensor) -> Any:
    try:
        return module(example)
    # A lab's code may raise anything.
    except Exception as error:
        raise ValueError(
            f"The model failed on a batch of shape {tuple(example.shape)}: {error}"
        ) from error


def _check_own(module: nn.Module, example: Tensor, output_count: int) -> None:
    outputs = _run_own(module, example)
    expected = len(example), output_count
    if (found := tuple(outputs.shape) if isinstance(outputs, Tensor) else None) != expected:
        raise ValueError(
            f"The model must give {output_count} outputs for each example, one for each possible "
            f"answer. It should have returned the shape {expected}, and not "
            f"{type(outputs).__name__ if found is None else found}."
        )
    if not outputs.requires_grad:
        raise ValueError("The model has no weights that can learn.")


def _linear(initial: Any) -> nn.Module:
    # On the meta device, making a layer draws nothing from torch's own random numbers.
    layer = nn.Linear(initial.shape[1] - 1, len(initial), device="meta")
    layer.weight = nn.Parameter(torch.tensor(initial[:, :-1]))
    layer.bias = nn.Parameter(torch.tensor(initial[:, -1]))
    return layer
