import numpy as np
import pytest
from PIL import Image

from advgeo.data.images import read_images


def test_the_central_square_is_kept(tmp_path):
    pixels = np.zeros((16, 64, 3), np.uint8)
    pixels[:, 16:48] = 10, 200, 30
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    image = read_images([tmp_path / "wide.png"], 8)[0]
    assert image.flatten(1).unique(dim=1).tolist() == [[10], [200], [30]]


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK", "P", "I;16"])
def test_every_mode_gives_the_same_grey(tmp_path, mode):
    grey = Image.new("RGB", (8, 8), (102, 102, 102))
    picture = Image.new(mode, (8, 8), 102 * 257) if mode == "I;16" else grey.convert(mode)
    picture.save(tmp_path / "grey.tiff")
    assert read_images([tmp_path / "grey.tiff"], 4).unique().tolist() == [102]


def test_a_photo_taken_upside_down_is_turned(tmp_path):
    pixels = np.zeros((4, 4), np.uint8)
    pixels[0, 0] = 255
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(pixels).save(tmp_path / "turned.png", exif=exif)
    assert read_images([tmp_path / "turned.png"], 4)[0, 0].nonzero().tolist() == [[3, 3]]


def test_a_corrupt_file_is_named(tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not an image")
    with pytest.raises(ValueError, match=r"broken\.jpg cannot be read"):
        read_images([tmp_path / "broken.jpg"], 8)


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_images([tmp_path / "clear.png"], 4).unique().tolist() == [255]


@pytest.mark.parametrize(
    ("mode", "size", "message"),
    [
        ("F", (4, 4), "floats"),
        ("I", (4, 4), "signed"),
        ("L", (1, 101), "times as long"),
        ("1", (14000, 14000), "limit"),
    ],
)
def test_images_with_no_safe_reading_are_refused(tmp_path, mode, size, message):
    Image.new(mode, size).save(tmp_path / "odd.tiff")
    with pytest.raises(ValueError, match=rf"odd\.tiff.*{message}"):
        read_images([tmp_path / "odd.tiff"], 4)
