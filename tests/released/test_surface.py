import json
from pathlib import Path

import pytest

from tests.released import surface


@pytest.fixture(scope="module")
def today():
    return surface.describe()


@pytest.fixture(scope="module")
def released():
    return json.loads(Path(__file__).with_name("documented.json").read_text())


def test_every_call_still_works(released, today):
    assert set(released["names"]) <= set(today["names"])
    for name, old in released["callables"].items():
        new = today["callables"][name]
        assert {argument: new.get(argument) for argument in old} == old, name
        assert [a for a in new.keys() - old.keys() if new[a][1] == "required"] == [], name


def test_every_attribute_is_still_there(released, today):
    for value, names in released["attributes"].items():
        assert set(names) - set(today["attributes"][value]) == set(), value


def test_every_flag_choice_and_config_is_still_there(released, today):
    for command, flags in released["flags"].items():
        for flag, choices in flags.items():
            assert set(choices) <= set(today["flags"][command][flag])
    assert set(released["configs"]) <= set(today["configs"])


def test_every_key_and_column_is_still_written(released, today):
    for output, keys in released["json"].items():
        assert set(keys) - set(today["json"][output]) == set(), output
    assert today["csv"][: len(released["csv"])] == released["csv"]
