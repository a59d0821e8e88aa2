import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision import models
from torchvision.models import resnet50

from advgeo.audit import audit
from advgeo.audit.classes import Classes
from advgeo.audit.preprocessing import Preprocessing
from advgeo.audit.targets import load_target
from advgeo.book.examples import digit_folders, first_of_each_class
from advgeo.data import bundled_mnist
from advgeo.data.images import as_floats
from advgeo.models import Classifier
from advgeo.models.loading import save_described
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import STUDIES
from advgeo.studies.store import Store


def timms():
    network = timm.create_model("test_resnet", num_classes=3)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return "timm:test_resnet", network, transform


def torchvisions():
    transform = models.SqueezeNet1_1_Weights.DEFAULT.transforms()
    return "torchvision:squeezenet1_1", models.squeezenet1_1(num_classes=3), transform


@pytest.mark.parametrize("library", [timms, torchvisions])
def test_a_named_model_gives_the_logits_of_its_librarys_own_pipeline(library, tmp_path):
    name, network, transform = library()
    save_file(network.state_dict(), tmp_path / "w.safetensors")
    classes = Classes(("a", "b", "c"))
    target = load_target(name, tmp_path / "w.safetensors", classes, Preprocessing(), "standard")
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 130, 3), np.uint8))
    x = as_floats(target.prepare(picture))[None]
    assert 0 <= x.min() < x.max() <= 1
    torch.testing.assert_close(target.network.eval()(x), network.eval()(transform(picture)[None]))


def test_other_weights_are_not_taken_for_imagenets(tmp_path):
    save_file(timm.create_model("test_resnet").state_dict(), path := tmp_path / "w.safetensors")
    assert load_target("timm:test_resnet", path, None, Preprocessing(), "standard").classes is None


def test_a_model_of_the_book_reads_digit_files_as_it_reads_the_digits(tmp_path):
    options = {"attacks": "OSSA", "without": "curve fisher masking", "progress": False}
    found = audit("book:OPP", digit_folders(tmp_path, 3), **options).per_image()
    x, y = bundled_mnist("test")
    rows = [int(file.partition("-")[2].removesuffix(".png")) for file in found.index]
    model = STUDIES["mnist"](load_profile(), Store(stored_only=True)).model("OPP")
    assert sorted(rows) == sorted(first_of_each_class(y, 3).flatten().tolist())
    assert found["label"].tolist() == y[rows].tolist()
    assert found["prediction"].tolist() == model(x[rows]).argmax(1).tolist()


def test_a_hardened_resnet_50_needs_nothing_else(tmp_path):
    model, path = Classifier(resnet50(num_classes=2)).eval(), tmp_path / "DMAT.safetensors"
    save_described(model, path, classes=["a", "b"], size=32, architecture="resnet50", widths=[8])
    loaded, x = load_target(path, None, None, Preprocessing(), "quick"), torch.rand(1, 3, 32, 32)
    torch.testing.assert_close(loaded.network.eval()(x), model(x))
