import torch

from advgeo.data import Augmentation

NOTHING = {"rotation": 0, "tilt": 0, "shift": 0, "scale": 0, "jitter": 0, "mirror": False}


def only(**settings):
    return Augmentation(**NOTHING | settings)


def test_no_amounts_change_nothing(device):
    x = torch.rand(4, 3, 9, 14, device=device)
    torch.testing.assert_close(only()(x), x)


def test_each_image_tosses_its_own_coin(device):
    x = torch.rand(1, 1, 6, 6, device=device).expand(400, -1, -1, -1)
    out = only(mirror=True)(x)
    kept, mirrored = (torch.isclose(out, image).flatten(1).all(1) for image in (x, x.flip(3)))
    assert (kept ^ mirrored).all()
    assert 160 < mirrored.sum() < 240


def test_rotation_is_rigid_and_within_its_range_on_oblong_images(device):
    x = torch.zeros(200, 1, 101, 151, device=device)
    x[..., 49:52, 114:117] = 1  # 40 px to the right of the centre
    out = only(rotation=30)(x)[:, 0].cpu()
    mass = out.sum((1, 2))
    down = out.sum(2) @ (torch.arange(101.0) - 50) / mass
    right = out.sum(1) @ (torch.arange(151.0) - 75) / mass
    assert (down.hypot(right) - 40).abs().max() < 1
    angles = down.atan2(right).rad2deg()
    assert -31 < angles.min() < -27
    assert 27 < angles.max() < 31


def test_brightness_varies_by_the_jitter(device):
    levels = only(jitter=0.2)(torch.full((500, 1, 2, 2), 0.5, device=device))
    assert 0.4 <= levels.min() < 0.41
    assert 0.59 < levels.max() <= 0.6
