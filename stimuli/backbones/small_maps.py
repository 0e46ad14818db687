"""Trains a convolution on a very small map with a quarter of the multiplications.

The late stages of a backbone have most of its weights, and with small images their maps are only
2 × 2 or 4 × 4. One tile of Winograd's method covers such a map, and autograd can go through it.
"""

import copy

import torch
from torch import Tensor, nn

from . import winograd

MAX_SIDE = 4
# The rewritten network's features may differ by this share of their largest value.
TOLERANCE = 1e-3


class SmallMapConv(nn.Module):
    spread: Tensor
    mixing: Tensor
    gather: Tensor

    def __init__(self, conv: nn.Conv2d, side: int) -> None:
        super().__init__()
        transforms = winograd.SIDE_OF_TWO if side <= 2 else winograd.TILES_OF_FOUR
        inputs, kernel, outputs = (torch.tensor(each, dtype=torch.float32) for each in transforms)
        matrices = {"spread": inputs[:, 1 : side + 1], "mixing": kernel, "gather": outputs[:side]}
        for name, each in matrices.items():
            self.register_buffer(name, torch.kron(each.contiguous(), each.contiguous()))
        # The weights are the convolution's own, so the optimiser takes the same steps.
        self.weight = nn.Parameter(
            conv.weight.detach().permute(2, 3, 1, 0).flatten(0, 1).contiguous()
        )
        self.bias = conv.bias

    def forward(self, maps: Tensor) -> Tensor:
        count, channels, side, _ = maps.shape
        points = self.spread @ maps.permute(2, 3, 0, 1).reshape(side * side, -1)
        weights = (self.mixing @ self.weight.flatten(1)).view(len(points), channels, -1)
        products = points.view(-1, count, channels).bmm(weights)
        results = (self.gather @ products.flatten(1)).view(side, side, count, -1)
        if self.bias is not None:
            results = results + self.bias
        return results.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


@torch.no_grad()
def speed_up(network: nn.Module, probe: Tensor) -> nn.Module:
    """Return a faster copy for inputs shaped like the probe, or else the network itself."""
    faster, sides = copy.deepcopy(network), dict[nn.Module, int]()

    def note_side(conv: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
        height, width = inputs[0].shape[-2:]
        if 1 < height <= MAX_SIDE and winograd.suits(conv, height, width):
            sides[conv] = height

    convs = [each for each in faster.modules() if type(each) is nn.Conv2d]
    hooks = [each.register_forward_pre_hook(note_side) for each in convs]
    expected = faster(probe)
    for hook in hooks:
        hook.remove()
    for parent in list(faster.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Conv2d) and child in sides:
                parent.add_module(name, SmallMapConv(child, sides[child]))
    try:
        error = (faster(probe) - expected).abs().max()
    # Some models read a layer's attributes, or call it on maps of several sizes.
    except (AttributeError, RuntimeError):
        return network
    return faster if error <= TOLERANCE * expected.abs().max() else network
