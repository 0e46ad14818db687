import functools
import io
import threading

import numpy as np
import pytest
import timm
import torch
from django.core.management import CommandError, call_command
from PIL import Image
from safetensors.torch import save_file

from core.storage import images
from jobs import running
from jobs.models import Job
from stimuli import features
from stimuli.backbones import DEFAULT_BACKBONE
from stimuli.backbones.network import Network
from tests.support.material import import_folder, lab_files, write


@pytest.fixture
def trees(transactional_db, tmp_path):
    return import_folder(write(tmp_path / "images", lab_files(3, features=False)))


@pytest.fixture(scope="module")
def own_weights():
    torch.manual_seed(0)
    return timm.create_model("resnet18", num_classes=7).state_dict()


@functools.cache
def pretrained_network():
    return Network(DEFAULT_BACKBONE)


def pictures_of(stimulus_set):
    return [Image.open(io.BytesIO(images.read(each.sha256))) for each in stimulus_set.examples()]


@pytest.mark.slow
def test_features_are_timms_own_and_are_computed_once(trees):
    call_command("extract_features", "trees")
    model = timm.create_model(DEFAULT_BACKBONE, pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model) | {"crop_pct": 1}
    pixels = torch.stack(list(map(timm.data.create_transform(**config), pictures_of(trees))))
    made = features.find(trees, "")
    assert features.vectors(made) == pytest.approx(
        model.requires_grad_(False)(pixels).numpy(), abs=1e-3
    )
    averaged = np.array([each.mean(axis=(1, 2), dtype=float) for each in features.maps(made)])
    assert averaged == pytest.approx(features.vectors(made), abs=1e-2)

    before = list(Job.objects.values())
    call_command("extract_features", "trees")
    assert list(Job.objects.values()) == before


@pytest.mark.slow
@pytest.mark.parametrize("save", [torch.save, save_file])
def test_a_weights_file_is_used_in_place_of_a_download(trees, tmp_path, own_weights, save):
    save(own_weights, tmp_path / "ours")
    call_command("extract_features", "trees", "--weights", tmp_path / "ours")
    pretrained = pretrained_network().extract_features(pictures_of(trees))[0]
    own = features.vectors(features.find(trees, ""))
    assert own.shape == pretrained.shape
    assert not np.allclose(own, pretrained, atol=0.1)
    with pytest.raises(CommandError, match="does not fit test_vit: it lacks"):
        call_command("extract_features", "trees", backbone="test_vit", weights=tmp_path / "ours")


def test_an_unknown_backbone_is_named_and_does_not_become_the_sets_default(trees):
    with pytest.raises(CommandError, match="timm has no model 'eyes'"):
        call_command("extract_features", "trees", "--backbone", "eyes")
    assert features.find(trees, "").name == DEFAULT_BACKBONE


@pytest.mark.slow
def test_a_stopped_job_repeats_only_what_is_missing(trees, monkeypatch):
    monkeypatch.setattr(features, "IMAGES_PER_CHUNK", 3)
    job, batches = features.start(features.get_or_create(trees, DEFAULT_BACKBONE)), []
    extract, shutdown = Network.extract_features, threading.Event()

    def stopping_at_the_second(network, batch):
        batches.append(batch)
        if len(batches) == 2:
            shutdown.set()
        return extract(network, batch)

    monkeypatch.setattr(Network, "extract_features", stopping_at_the_second)
    running.run(job.pk, shutdown)
    assert not features.find(trees, "").is_ready
    running.run(job.pk)
    assert len(batches) == 4
    whole = extract(pretrained_network(), pictures_of(trees))[0]
    assert features.vectors(features.find(trees, "")) == pytest.approx(whole, abs=1e-3)


@pytest.mark.slow
@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device.")
def test_a_gpu_is_used_and_agrees_with_the_processor(trees):
    default, on_cpu = Network(DEFAULT_BACKBONE), Network(DEFAULT_BACKBONE, device="cpu")
    assert default.device.type == "cuda"
    vectors, maps = default.extract_features(pictures_of(trees))
    assert vectors == pytest.approx(on_cpu.extract_features(pictures_of(trees))[0], abs=0.05)
    assert maps is not None
