import re

import pytest

from simstudy.config.document import parse
from simstudy.core.errors import InputError


def offered(error):
    """The settings that a question offers, as they would be read if pasted into a config."""
    lines = re.findall(r"(?m)^  If .*, add `(data: .*)`$", str(error))
    return [parse(line, "pasted").plain()["data"] for line in lines]


def answers(read, *arguments, match=None, **settings):
    with pytest.raises(InputError, match=match) as caught:
        read(*arguments, **settings)
    return offered(caught.value)
