"""Short ways to build a process from a `generate` block."""

import numpy as np

from simstudy.config.document import parse
from simstudy.config.load import as_yaml
from simstudy.generating.generate import Generate
from simstudy.generating.process import Process
from tests.support import SEED


def process_of(generate, **parameters):
    """`generate` is YAML or a dict. Either is read as a config's text is."""
    text = generate if isinstance(generate, str) else as_yaml(generate)
    settings = Generate.model_validate(
        parse(text, "test").plain(), context={"parameters": parameters}
    )
    process = Process(settings)
    settings.check_names(process.given, parameters)
    return process


def drawn(generate, rows=None, **parameters):
    process = process_of(generate, **parameters)
    return process.draw(SEED, rows or process.generate.n)


def is_near(values, mean):
    """Whether the mean of independent values is within four standard errors."""
    return abs(np.mean(values) - mean) <= 4 * np.std(values) / np.sqrt(len(values))
