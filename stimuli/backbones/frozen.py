"""Rewrites a frozen network so that a processor computes the same features sooner."""

import copy
import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from . import winograd

# The rewritten network's maps may differ by this share of their largest value.
TOLERANCE = 1e-4


@torch.no_grad()
def speed_up(model: Any, input_shape: tuple[int, int, int]) -> Any:
    """Return a faster copy of a timm model, for inputs of one shape, or else the model itself.

    The order in which a model lists its layers only suggests the order in which it calls them.
    The copy is therefore used only if it gives the model's own maps for a probe.
    """
    if not any(type(each) is nn.BatchNorm2d for each in model.modules()):
        return model
    probe = torch.randn(2, *input_shape, generator=torch.Generator().manual_seed(0))
    faster, sizes = copy.deepcopy(model), dict[nn.Module, set[tuple[int, int]]]()

    def note_size(conv: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        sizes.setdefault(conv, set()).add((inputs[0].shape[-2], inputs[0].shape[-1]))

    convs = [each for each in faster.modules() if type(each) is nn.Conv2d]
    hooks = [each.register_forward_pre_hook(note_size) for each in convs]
    expected = faster.forward_features(probe)
    for hook in hooks:
        hook.remove()
    for parent in list(faster.modules()):
        _rewrite_children(parent, sizes)
    try:
        error = (faster.forward_features(probe) - expected).abs().max()
    # Some models read a layer's attributes, or take for granted how its result lies in memory.
    except (AttributeError, RuntimeError):
        return model
    return faster if error <= TOLERANCE * expected.abs().max() else model


def _rewrite_children(parent: nn.Module, sizes: dict[nn.Module, set[tuple[int, int]]]) -> None:
    """Fold each batch normalisation into the convolution before it, and use Winograd's method."""
    for (name, conv), (next_name, norm) in itertools.pairwise(list(parent.named_children())):
        if (
            type(conv) is nn.Conv2d
            and type(norm) is nn.BatchNorm2d
            and norm.track_running_stats
            and norm.num_features == conv.out_channels
            and len(sizes.get(conv, ())) == 1
        ):
            [(height, width)] = sizes[conv]
            fused = fuse_conv_bn_eval(conv, norm)
            is_small = winograd.suits(fused, height, width)
            parent.add_module(name, winograd.WinogradConv(fused, width) if is_small else fused)
            parent.add_module(next_name, nn.Identity())
