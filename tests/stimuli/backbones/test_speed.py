"""The faster ways to run a backbone give what the plain model gives."""

import threading

import pytest
import timm
import torch
from torch import nn

from stimuli.backbones import batches, frozen, winograd


@pytest.mark.parametrize("side", [1, 2, 3, 4, 7, 8, 14, 16])
@torch.no_grad()
def test_winograds_method_is_a_convolution(side):
    torch.manual_seed(side)
    conv, maps = nn.Conv2d(5, 6, 3, padding=1, bias=side != 7), torch.randn(3, 5, side, side)
    torch.testing.assert_close(
        winograd.WinogradConv(conv, side)(maps), conv(maps), atol=1e-4, rtol=0
    )


def with_statistics(model):
    """A new batch normalisation does nothing, so it would hide a fault in folding it."""
    for each in model.modules():
        if isinstance(each, nn.BatchNorm2d):
            for values in (each.weight, each.bias, each.running_mean, each.running_var):
                values.uniform_(0.5, 1)
    return model.eval()


@pytest.mark.parametrize(
    ("name", "is_rewritten"),
    [("resnet10t", True), ("test_resnet", True), ("test_efficientnet", False), ("test_vit", False)],
)
@torch.no_grad()
def test_a_rewritten_backbone_gives_timms_maps_and_leaves_the_model_alone(name, is_rewritten):
    torch.manual_seed(0)
    size_px = 160 if name == "test_vit" else 40
    model = with_statistics(timm.create_model(name, num_classes=0))
    images = torch.randn(3, 3, size_px, size_px)
    expected = model.forward_features(images)
    faster = frozen.speed_up(model, (3, size_px, size_px))
    assert (faster is not model) == is_rewritten
    error = (faster.forward_features(images) - expected).abs().max()
    assert error < 1e-4 * expected.abs().max()
    assert model.forward_features(images).equal(expected)


@torch.no_grad()
def test_a_model_that_calls_its_layers_in_another_order_is_not_rewritten():
    class Backwards(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3)

        def forward_features(self, images):
            return self.conv(self.norm(images))

    model = with_statistics(Backwards())
    assert frozen.speed_up(model, (3, 8, 8)) is model


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_batches_run_side_by_side_come_back_in_order_and_restore_the_threads(two_threads):
    second_is_done, reported, later = threading.Event(), [], []

    def extract(batch):
        if batch[0] == "0":
            assert second_is_done.wait(30)
        second_is_done.set()
        return batch, torch.get_num_threads()

    results = batches.extract_all(extract, str, range(20), reported.append)
    assert [int(each) for batch, _ in results for each in batch] == list(range(20))
    assert ([threads for _, threads in results], reported) == ([1, 1, 1], [8, 16, 20])
    thread = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    assert later == [2]
