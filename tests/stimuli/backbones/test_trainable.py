import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from stimuli.backbones import small_maps
from stimuli.backbones.network import Network
from stimuli.backbones.trainable import LastBlock, Trunk, WholeBackbone


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_convnext", "test_efficientnet"])
def test_a_backbone_that_can_learn_starts_with_the_frozen_features(name, tmp_path):
    torch.manual_seed(0)
    weights = timm.create_model(name).state_dict()
    noisy = {k: v + 0.05 * torch.rand(v.shape) if v.ndim else v for k, v in weights.items()}
    save_file(noisy, path := tmp_path / "own.safetensors")
    pixels = np.random.default_rng(0).integers(0, 256, (3, 20, 20), np.uint8)
    images = list(map(Image.fromarray, pixels))
    expected = Network(name, path, "cpu", size_px=32).extract_features(images)[0]

    whole = WholeBackbone(name, path, 32)
    last_block = LastBlock(whole)
    for network, inputs in (
        (whole, whole.prepare(images)),
        (last_block, Trunk(whole).prepare(images)),
    ):
        found = network.train()(torch.from_numpy(inputs))
        assert found.detach().numpy() == pytest.approx(expected, rel=1e-3, abs=1e-3)
        found.square().sum().backward()
        assert all(each.grad is not None for each in network.parameters() if each.requires_grad)
    assert len([*last_block.parameters()]) < len([*whole.parameters()]) / 2


@pytest.mark.parametrize("side", [2, 3, 4])
def test_a_small_maps_convolution_has_the_usual_results_and_gradients(side):
    torch.manual_seed(0)
    usual, maps = (
        torch.nn.Sequential(torch.nn.Conv2d(64, 72, 3, padding=1)),
        torch.randn(5, 64, side, side),
    )
    faster, found = small_maps.speed_up(usual, maps), []
    assert isinstance(faster[0], small_maps.SmallMapConv)
    for network in (usual, faster):
        loss = network(maps.requires_grad_()).square().sum()
        found.append([loss, *torch.autograd.grad(loss, [maps, *network.parameters()])])
    found[1][2] = found[1][2].permute(2, 1, 0).reshape(72, 64, 3, 3)
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)
