from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors import safe_open

from advgeo.manifold import perceptual
from advgeo.manifold.perceptual import VGG16_REPOSITORY, lpips, random_features

VGG16_FILE = try_to_load_from_cache(VGG16_REPOSITORY, "model.safetensors")


def test_lpips_reads_its_channel_weights_with_no_download(monkeypatch):
    blank = SimpleNamespace(channel_weights=[torch.zeros(n) for n in (64, 128, 256, 512, 512)])
    monkeypatch.setattr(perceptual, "_vgg16", lambda: blank)
    for weights in lpips().channel_weights:
        assert weights.min() >= 0 < weights.max()  # Zhang et al. fit them under that constraint


@pytest.mark.skipif(VGG16_FILE is None, reason="VGG-16 is not in the Hugging Face cache")
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_lpips_agrees_with_its_authors_package(monkeypatch):
    import lpips as reference
    from torchvision import models

    def vgg16(pretrained):
        with torch.device("meta"):  # its classifier is large and unused
            network = models.VGG(torch.nn.Identity())
        network.features = models.vgg.make_layers(models.vgg.cfgs["D"])
        with safe_open(VGG16_FILE, "pt") as stored:
            names = network.features.state_dict()
            network.features.load_state_dict({n: stored.get_tensor(f"features.{n}") for n in names})
        return network

    monkeypatch.setattr(models, "vgg16", vgg16)
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # its own file has an old format
    images = torch.rand(3, 3, 32, 32)
    others = (images + 0.2 * torch.randn_like(images)).clamp(0, 1)
    expected = reference.LPIPS(net="vgg", verbose=False)(images, others, normalize=True).flatten()
    torch.testing.assert_close(lpips()(images, others), expected, rtol=1e-4, atol=0)


def test_the_distance_is_zero_on_equal_images_and_grows_with_noise(device):
    distance, images = random_features().to(device), torch.rand(4, 3, 16, 16, device=device)
    noise = torch.randn_like(images)
    none, little, much = (distance(images + size * noise, images) for size in (0, 0.02, 0.2))
    assert (none == 0).all()
    assert (little > 0).all()
    assert (much > little).all()


def test_the_stand_in_is_always_the_same_network_and_draws_nothing():
    state, first = torch.get_rng_state(), random_features()
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(5)
    torch.testing.assert_close(random_features().state_dict(), first.state_dict())
