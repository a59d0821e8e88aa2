import pytest

from advgeo.book import open_chapter


@pytest.mark.parametrize(("typed", "read"), [("4/255", 4 / 255), ("1e-3", 0.001), (1, 1.0), (0, 0)])
def test_numbers_are_read_as_people_type_them(typed, read):
    assert open_chapter(profile="quick", epsilon=typed).parameters.epsilon == read


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"epsilon": -0.1}, "epsilon: Input should be greater than or equal to 0"),
        ({"epsilon": "0,2"}, "epsilon.*'0,2'"),
        ({"epsilon": "1/0"}, "epsilon.*'1/0'"),
        ({"epsilon": True}, "epsilon"),
        ({"mu": float("nan")}, "mu"),
        ({"seeds": 1.5}, "seeds"),
        ({"images": "mine"}, "images.*'bundled' or 'dataset'"),
        ({"profile": "quik"}, "Unknown profile 'quik': use paper, quick, standard"),
    ],
)
def test_mistakes_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        open_chapter(**{"profile": "quick"} | parameters)
