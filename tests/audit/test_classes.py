import pytest

from advgeo.audit.classes import Classes, imagenet


def test_imagenet_folders_map_to_the_indices_that_torchvision_lists():
    from torchvision.models import ResNet18_Weights

    categories = ResNet18_Weights.DEFAULT.meta["categories"]
    folders = {
        "n02123045": "tabby",
        "N02085620-Chihuahua": "Chihuahua",
        "Golden_Retriever": "golden retriever",
        "tabby-cat": "tabby",
        "tench, Tinca tinca": "tench",
    }
    expected = {folder: categories.index(name) for folder, name in folders.items()}
    assert imagenet().indices_of(list(folders)) == expected


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("crane", "could be n02012849 .* or n03126707"),
        ("cardigan", "could be n02113186 .* or n02963159"),
        ("dog", "'dog' is no class"),
        ("281", "'281' is no class"),
        ("golden retreiver", "is it 'golden retriever'"),
    ],
)
def test_nothing_is_guessed(folder, message):
    with pytest.raises(ValueError, match=message):
        imagenet().indices_of([folder])


def test_a_list_may_tell_cases_apart_and_matches_macos_accents():
    classes = Classes(("a", "A", "caf\u00e9"))
    assert list(classes.indices_of(["A", "a", "Cafe\u0301"]).values()) == [1, 0, 2]
