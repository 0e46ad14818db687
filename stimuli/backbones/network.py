"""A frozen timm model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image

from . import BackboneError


class Network:
    def __init__(self, name: str, weights: Path | None = None, device: str | None = None) -> None:
        """With `weights` nothing is downloaded. By default it runs on the GPU if there is one."""
        if not timm.is_model(name):
            raise BackboneError(f"timm has no model {name!r}.")
        try:
            model = timm.create_model(name, pretrained=weights is None, num_classes=0)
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
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._model: Any = model.eval().to(self.device).to(memory_format=torch.channels_last)
        config: Any = model.pretrained_cfg
        _, height, width = config["input_size"]
        self._size = width, height
        self._mean, self._std = (
            torch.tensor(config[k], device=self.device) for k in ("mean", "std")
        )

    @torch.inference_mode()
    def describe(
        self, images: Sequence[Image.Image]
    ) -> tuple[NDArray[np.float32], NDArray[np.float16] | None]:
        """A vector for each image and, if that is a mean over places, the map that it averages.

        Images are resized and not cropped, so that a map covers all that a person sees.
        """
        resized = [
            each.convert("RGB").resize(self._size, Image.Resampling.BICUBIC) for each in images
        ]
        pixels = torch.from_numpy(np.array(resized)).to(self.device) / 255
        maps = self._model.forward_features(((pixels - self._mean) / self._std).permute(0, 3, 1, 2))
        vectors = self._model.forward_head(maps, pre_logits=True)
        is_averaged = (
            maps.ndim == 4
            and maps.shape[:2] == vectors.shape
            and torch.allclose(maps.mean((2, 3)), vectors, atol=1e-3)
        )
        return vectors.cpu().numpy(), maps.half().cpu().numpy() if is_averaged else None
