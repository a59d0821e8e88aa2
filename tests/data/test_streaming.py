import torch
from oracles import labelled, mlp
from PIL import Image

from advgeo import evaluate
from advgeo.attacks import PGD
from advgeo.data.decoded import mapped_images
from advgeo.data.images import read_images
from advgeo.data.streaming import Streamed, made
from advgeo.randomness import seeded
from advgeo.training import Recipe, train


def test_streamed_rows_train_and_score_like_a_tensor_but_are_never_all_made(tmp_path):
    x, y = labelled(mlp(12, 3), 101, 3, 2, 2)
    sizes, found = [], []
    streamed = Streamed(lambda rows: sizes.append(len(rows)) or x[rows], torch.arange(len(x)))
    for number, images in enumerate([x, streamed]):
        with seeded(0):
            model = mlp(12, 3)
        train(model, (images, y), Recipe(2, 16, 0.1), checkpoint=tmp_path / f"{number}.pt")
        report = evaluate(model, (images, y), {"PGD": PGD(0.02, steps=3)}, batch_size=2)
        found.append([model.state_dict(), report.correct])
    torch.testing.assert_close(*found)
    assert max(sizes) == 16


def test_the_papers_training_set_is_streamed_and_a_small_one_is_not():
    assert isinstance(made(torch.clone, torch.zeros(69_480), side=64), Streamed)
    assert isinstance(made(torch.clone, torch.zeros(11_700), side=32), torch.Tensor)


def test_mapped_images_follow_their_files_and_survive_a_cut_cache(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for number, path in enumerate(paths):
        Image.new("RGB", (9, 5), (number, 7, 9)).save(path)
    assert torch.equal(mapped_images(paths, 4), read_images(paths, 4))
    (cached,) = tmp_path.glob("cache/decoded/*.rgb")
    cached.write_bytes(cached.read_bytes()[:10])
    assert torch.equal(mapped_images(paths, 4), read_images(paths, 4))
    Image.new("RGB", (30, 30), "white").save(paths[1])
    assert mapped_images(paths, 4)[1].min() == 255


def test_squashing_keeps_the_sides_that_cropping_drops(tmp_path):
    picture = Image.new("RGB", (60, 20), "white")
    picture.paste("black", (15, 0, 45, 20))
    picture.save(tmp_path / "wide.png")
    cropped, squashed = (
        read_images([tmp_path / "wide.png"], 8, squash) for squash in (False, True)
    )
    assert cropped.max() < 30
    assert squashed[..., 0].min() > 225
