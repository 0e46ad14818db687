"""Computes 3 × 3 convolutions of small maps with a quarter of the multiplications.

The method is Winograd's minimal filtering (Lavin and Gray, 2016). It is exact but for rounding.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

# Outside these limits, transforming the maps costs more than it saves.
MAX_SIDE, MIN_CHANNELS = 16, 64


class Transforms(NamedTuple):
    """Along one axis, a tile's outputs are `outputs @ ((kernel @ g) * (inputs @ d))`.

    Here `g` is the kernel's three weights, and `d` is the tile with a neighbour on each side.
    """

    inputs: list[list[float]]
    kernel: list[list[float]]
    outputs: list[list[float]]


TILES_OF_FOUR = Transforms(
    inputs=[
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    kernel=[
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ],
    outputs=[[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
)
# Where the whole side is two long, both neighbours are padding, and three products are enough.
SIDE_OF_TWO = Transforms(
    inputs=[[0, 0, 1, 0], [0, 1, 1, 0], [0, 1, 0, 0]],
    kernel=[[0, -1, 1], [0, 1, 0], [1, -1, 0]],
    outputs=[[1, 1, 0], [0, 1, 1]],
)


def suits(conv: nn.Conv2d, height: int, width: int) -> bool:
    """Say whether `WinogradConv` can replace the convolution on such maps, and would be faster."""
    return (
        (conv.kernel_size, conv.groups, conv.padding_mode) == ((3, 3), 1, "zeros")
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and height == width <= MAX_SIDE
        and min(conv.in_channels, conv.out_channels) >= MIN_CHANNELS
    )


class WinogradConv(nn.Module):
    """This stands in for a frozen convolution, on square maps with the given side."""

    def __init__(self, conv: nn.Conv2d, side: int) -> None:
        super().__init__()
        transforms = SIDE_OF_TWO if side <= 2 else TILES_OF_FOUR
        inputs, kernel, outputs = (torch.tensor(each, dtype=torch.float32) for each in transforms)
        self.tile, self.points = outputs.shape
        starts = range(0, side, self.tile)
        # These two matrices transform every tile of an axis. The padding has no place in them.
        spread = torch.zeros(self.points, len(starts), len(starts) * self.tile + 2)
        gather = torch.zeros(len(starts) * self.tile, self.points, len(starts))
        for index, start in enumerate(starts):
            spread[:, index, start : start + self.tile + 2] = inputs
            gather[start : start + self.tile, :, index] = outputs
        self.spread, self.gather = spread[..., 1 : side + 1].contiguous(), gather[:side]
        weights = conv.weight.detach().permute(2, 3, 1, 0).flatten(0, 1)
        self.weights = torch.tensordot(torch.kron(kernel, kernel), weights, dims=1)
        self.bias = None if conv.bias is None else conv.bias.detach()

    def forward(self, maps: Tensor) -> Tensor:
        count, _, side, _ = maps.shape
        # With positions outermost, each transform is one product over all images and channels.
        # The result keeps that order in memory, so the next such layer copies nothing.
        by_position = maps.permute(2, 3, 0, 1).reshape(side, side, -1)
        spread = torch.bmm(self.spread.flatten(0, 1).expand(side, -1, -1), by_position).flatten(1)
        area, in_channels, out_channels = self.weights.shape
        rows = maps.new_empty(side, spread.shape[1] // in_channels * out_channels)
        # A row of tiles at a time is small enough to stay in the processor's cache.
        for index, start in enumerate(range(0, side, self.tile)):
            read = slice(max(start - 1, 0), start + self.tile + 1)
            written = slice(start, start + self.tile)
            tiles = self.spread[:, index, read] @ spread[read]
            products = torch.bmm(tiles.view(area, -1, in_channels), self.weights)
            if self.bias is not None:
                # The second point of each axis goes into every output with a weight of one.
                products[self.points + 1] += self.bias
            gather = self.gather[written, :, index].contiguous()
            torch.mm(gather, products.view(self.points, -1), out=rows[written])
        gather = self.gather.flatten(1).expand(side, -1, -1)
        results = torch.bmm(gather, rows.view(side, -1, count * out_channels))
        return results.view(side, side, count, out_channels).permute(2, 3, 0, 1)
