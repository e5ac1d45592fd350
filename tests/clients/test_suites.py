"""A sample of each package's own tests. `python -m tests.clients.suites` runs all."""

import pytest

from .suites.runner import run
from .suites.table import SUITES


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.name)
def test_sample(suite):
    outcome = run(suite, suite.sample)
    assert not outcome.unexplained, outcome.output
    assert outcome.launches >= suite.sample_launches, outcome.output
