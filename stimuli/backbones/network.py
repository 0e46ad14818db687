"""Extracts features with a timm model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image

from . import BackboneError, frozen

TRAINING_BATCH_SIZE = 32
LEARNING_RATE = 0.001


def load_model(name: str, weights: Path | None = None, random_seed: int | None = None) -> Any:
    """Return a timm model that has no classifier, or raise BackboneError."""
    if not timm.is_model(name):
        raise BackboneError(f"timm has no model {name!r}.")
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(random_seed or 0)
            is_pretrained = weights is None and random_seed is None
            model = timm.create_model(name, pretrained=is_pretrained, num_classes=0)
        if weights:
            # The file's classifier is not needed, whatever classes it was trained on.
            state = timm.models.load_state_dict(str(weights), weights_only=True)
            if missing := model.load_state_dict(state, strict=False).missing_keys:
                raise ValueError(f"it lacks {missing[0]}")
    # The hub's client and the weights' readers share no kind of error.
    except Exception as error:
        reason = (str(error).strip().splitlines() or [repr(error)])[0][:300]
        if weights:
            raise BackboneError(f"The weights file does not fit {name}: {reason}") from error
        raise BackboneError(
            f"The weights of {name} could not be downloaded ({reason}). Without a "
            "connection, give a weights file."
        ) from error
    return model


class Network:
    def __init__(
        self,
        name: str,
        weights: Path | None = None,
        device: str | None = None,
        *,
        size_px: int | tuple[int, int] | None = None,
        random_seed: int | None = None,
    ) -> None:
        """With `weights`, or a seed for random ones, nothing is downloaded.

        By default it runs on the GPU if there is one. A model that takes images of only one size
        ignores `size_px`, which is a side, or a width and a height.
        """
        model = load_model(name, weights, random_seed)
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._model: Any = model.eval().to(self.device).to(memory_format=torch.channels_last)
        config: Any = model.pretrained_cfg
        _, height, width = config["input_size"]
        if size_px and not config.get("fixed_input_size"):
            width, height = size_px if isinstance(size_px, tuple) else (size_px, size_px)
        self._size = width, height
        self._mean, self._std = (
            torch.tensor(config[k], device=self.device) for k in ("mean", "std")
        )
        self._frozen = self._freeze()

    @torch.inference_mode()
    def extract_features(
        self, images: Sequence[Image.Image]
    ) -> tuple[NDArray[np.float32], NDArray[np.float16] | None]:
        """Return a vector for each image and, if it is a spatial mean, its activation map.

        Images are resized and not cropped, so that a map covers all that a person sees.
        """
        maps = self._frozen.forward_features(self._inputs(images)).contiguous()
        vectors = self._model.forward_head(maps, pre_logits=True)
        is_averaged = (
            maps.ndim == 4
            and maps.shape[:2] == vectors.shape
            and torch.allclose(maps.mean((2, 3)), vectors, atol=1e-3)
        )
        return vectors.cpu().numpy(), maps.half().cpu().numpy() if is_averaged else None

    @torch.inference_mode()
    def extract_earlier_features(
        self, images: Sequence[Image.Image], grid: tuple[int, int] = (1, 1)
    ) -> NDArray[np.float32]:
        """Return the middle stage's features, averaged within each cell of a grid.

        The grid has that many rows and columns. A vector has the features of each cell in turn.
        """
        stage = self._middle_stage
        [maps] = self._frozen.forward_intermediates(
            self._inputs(images), indices=[stage], stop_early=True, intermediates_only=True
        )
        cells = torch.nn.functional.adaptive_avg_pool2d(maps, grid)
        return np.asarray(cells.permute(0, 2, 3, 1).flatten(1).cpu())

    @cached_property
    def _middle_stage(self) -> int:
        if not hasattr(self._model, "forward_intermediates"):
            raise BackboneError("timm does not give this backbone's earlier layers.")
        blank = self._inputs([Image.new("L", self._size)])
        return len(self._model.forward_intermediates(blank, intermediates_only=True)) // 2

    def train(
        self,
        image_at: Callable[[int], Image.Image],
        labels: NDArray[np.int64],
        epochs: int,
        report: Callable[[int, int], None],
    ) -> None:
        """Train the whole network to classify the images, through a layer that is then dropped."""
        rng, batch_count = np.random.default_rng(0), -(-len(labels) // TRAINING_BATCH_SIZE)
        width = self.extract_features([image_at(0)])[0].shape[1]
        head = torch.nn.Linear(width, int(labels.max()) + 1, device=self.device)
        for parameter in head.parameters():
            torch.nn.init.zeros_(parameter)
        optimizer = torch.optim.Adam([*self._model.parameters(), *head.parameters()], LEARNING_RATE)
        batches = [
            batch
            for _ in range(epochs)
            for batch in np.array_split(rng.permutation(len(labels)), batch_count)
        ]
        self._model.train()
        for step, batch in enumerate(batches):
            report(step, len(batches))
            outputs = head(self._model(self._inputs(list(map(image_at, batch.tolist())))))
            targets = torch.from_numpy(labels[batch]).to(self.device)
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(outputs, targets))
            optimizer.step()
        # After so few steps, batch normalisation's running means lag far behind the weights.
        last_epoch = (self._inputs(list(map(image_at, b.tolist()))) for b in batches[-batch_count:])
        torch.optim.swa_utils.update_bn(last_epoch, self._model)
        self._model.eval()
        self._frozen = self._freeze()

    def _freeze(self) -> Any:
        # On a GPU, cuDNN chooses among such methods by itself.
        if self.device.type != "cpu":
            return self._model
        return frozen.speed_up(self._model, (3, *self._size[::-1]))

    def _inputs(self, images: Sequence[Image.Image]) -> torch.Tensor:
        pixels = np.empty((len(images), *self._size[::-1], 3), np.uint8)
        for row, image in zip(pixels, images, strict=True):
            # A grey image is resized once, and not once for each colour.
            converted = image if image.mode == "L" else image.convert("RGB")
            resized = converted.resize(self._size, Image.Resampling.BICUBIC)
            row[:] = np.atleast_3d(np.asarray(resized))
        inputs = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2).contiguous() / 255
        inputs = inputs.sub_(self._mean[:, None, None]).div_(self._std[:, None, None])
        return inputs.contiguous(memory_format=torch.channels_last)
