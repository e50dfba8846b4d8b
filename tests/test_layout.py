import re
from pathlib import Path

import pytest

import jaxsent

LAYERS = "errors config data report models gradients inference evaluation training experiments cli"
PACKAGE = Path(jaxsent.__file__).parent


@pytest.mark.parametrize("layer", LAYERS.split()[2:])
def test_a_package_imports_only_those_before_it(layer):
    source = "".join(path.read_text(encoding="utf-8") for path in (PACKAGE / layer).glob("*.py"))
    imported = set(re.findall(r"from jaxsent\.(\w+)", source))
    assert imported <= set(LAYERS.split()[: LAYERS.split().index(layer) + 1])
