import torch
from torch import nn

from advgeo.models import Classifier, LeNet5


def test_lenet_is_the_papers_network():
    model, x = LeNet5(), torch.randn(3, 1, 28, 28)
    assert sum(parameter.numel() for parameter in model.parameters()) == 61_706
    squash, pool = nn.Tanh(), nn.MaxPool2d(2)
    features = model.conv1, squash, pool, model.conv2, squash, pool, model.conv3, squash
    published = nn.Sequential(*features, nn.Flatten(), model.fc1, squash, model.fc2)
    torch.testing.assert_close(model(x), published(x))
    with torch.no_grad():
        torch.testing.assert_close(model(x), published(x))


def test_a_classifier_normalises_each_channel():
    model = Classifier(nn.Flatten(), mean=[0.5, 0.0], std=[0.25, 2.0])
    assert model(torch.ones(1, 2, 1, 1)).tolist() == [[2.0, 0.5]]
