"""Makes a backbone, or only its last block, into a network that a continual learner can train.

Its normalisation keeps the pretrained statistics and its dropout stays off. A batch often has one
class, and normalising by its own statistics would take away what sets that class apart.
"""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from . import BackboneError, frozen, small_maps
from .network import load_model

TOLERANCE = 1e-4


class _Pretrained(nn.Module):
    def train(self, mode: bool = True) -> Self:
        return super().train(False)


class WholeBackbone(_Pretrained):
    """This takes images as bytes, with the shape (images, height, width, 3)."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, name: str, weights: Path | None, size_px: int | None, random_seed: int | None = None
    ) -> None:
        super().__init__()
        self.model = load_model(name, weights, random_seed).eval()
        self.model.to(memory_format=torch.channels_last)
        self.name, config = name, self.model.pretrained_cfg
        _, self.height, self.width = config["input_size"]
        if size_px and not config.get("fixed_input_size"):
            self.height = self.width = size_px
        for key in ("mean", "std"):
            self.register_buffer(key, torch.tensor(config[key]))

    def prepare(self, images: Sequence[Image.Image]) -> NDArray[Any]:
        """Return what `forward` takes for these images."""
        size = self.width, self.height
        return np.array([e.convert("RGB").resize(size, Image.Resampling.BICUBIC) for e in images])

    def normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels / 255 - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.model.forward_features(self.normalise(pixels))
        features: Tensor = self.model.forward_head(maps, pre_logits=True)
        return features


class LastBlock(_Pretrained):
    """This runs a backbone from its last block on. It takes what `Trunk.prepare` gives."""

    def __init__(self, whole: WholeBackbone) -> None:
        super().__init__()
        self.model = copy.deepcopy(whole.model)
        block, called = self.model.get_submodule(_last_block_name(whole)), list[nn.Module]()
        hooks = [
            each.register_forward_pre_hook(lambda module, _: called.append(module))
            for each in (block, *self.model.children())
        ]
        pixels = _probe(whole)
        with torch.no_grad():
            self.model.forward_features(whole.normalise(pixels))
            for hook in hooks:
                hook.remove()
            # Whatever the model calls after the block, such as a last normalisation, learns too.
            start = called.index(block)
            self.layers = nn.Sequential(*called[start:])
            for name, child in self.model.named_children():
                if child in called[:start]:
                    self.model.add_module(name, nn.Identity())
            # The model's own weights, such as a transformer's for positions, come before the block.
            for each in self.model.parameters(recurse=False):
                each.requires_grad_(False)
            try:
                expected, found = whole(pixels), self(_last_block_inputs(whole, pixels))
                is_right = (found - expected).abs().max() <= TOLERANCE * expected.abs().max()
            except (RuntimeError, TypeError):
                is_right = False
        if not is_right:
            raise _no_last_block(whole)

    def forward(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.model.forward_head(self.layers(inputs), pre_logits=True)
        return features


class Trunk:
    """This runs the frozen part of a backbone, up to its last block."""

    def __init__(self, whole: WholeBackbone) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._whole = copy.deepcopy(whole).to(self._device)
        model, shape = self._whole.model, (3, whole.height, whole.width)
        self._model = frozen.speed_up(model, shape) if self._device.type == "cpu" else model
        _stop_at_last_block(self._model, whole)

    @torch.inference_mode()
    def prepare(self, images: Sequence[Image.Image]) -> NDArray[Any]:
        pixels = torch.from_numpy(self._whole.prepare(images)).to(self._device)
        return _run_until_stopped(self._model, self._whole.normalise(pixels)).cpu().numpy()


@torch.no_grad()
def for_training(whole: WholeBackbone, *, only_last_block: bool) -> nn.Module:
    """Return the part that learns, in its fastest form for this machine."""
    network = LastBlock(whole) if only_last_block else whole
    # On a GPU, cuDNN chooses among such methods by itself.
    if torch.cuda.is_available():
        return network
    pixels = _probe(whole)
    return small_maps.speed_up(
        network, _last_block_inputs(whole, pixels) if only_last_block else pixels
    )


def _probe(whole: WholeBackbone) -> Tensor:
    shape, generator = (2, whole.height, whole.width, 3), torch.Generator().manual_seed(0)
    return torch.randint(256, shape, generator=generator, dtype=torch.uint8)


class _ReachedError(Exception):
    """This carries the last block's input out of the model, which has no way to stop there."""


def _last_block_name(whole: WholeBackbone) -> str:
    """Name the last numbered module that has layers of its own, such as ResNet's `layer4.1`."""
    names = [
        name
        for name, module in whole.model.named_modules()
        if name.rpartition(".")[2].isdigit() and [*module.children()] and [*module.parameters()]
    ]
    if not names:
        raise _no_last_block(whole)
    return str(names[-1])


def _stop_at_last_block(model: Any, whole: WholeBackbone) -> Any:
    def stop(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        raise _ReachedError(inputs[0])

    return model.get_submodule(_last_block_name(whole)).register_forward_pre_hook(stop)


def _run_until_stopped(model: Any, inputs: Tensor) -> Tensor:
    try:
        model.forward_features(inputs)
    except _ReachedError as reached:
        found: Tensor = reached.args[0].contiguous()
    return found


def _last_block_inputs(whole: WholeBackbone, pixels: Tensor) -> Tensor:
    with _stop_at_last_block(whole.model, whole):
        return _run_until_stopped(whole.model, whole.normalise(pixels))


def _no_last_block(whole: WholeBackbone) -> BackboneError:
    return BackboneError(
        f"The last block of {whole.name} cannot be run by itself. Use train=all, or another "
        "backbone."
    )
