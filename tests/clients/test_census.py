"""Every kernel in the packages' sources was launched by a test that passed."""

import pytest

from .ledger import sites_in


@pytest.mark.parametrize(
    ("package", "count"), [("mlx_lm", 20), ("mlx_audio", 10), ("mlx_vlm", 63)]
)
def test_every_site_was_verified(package, count, verified_sites):
    sites = sites_in(package)
    assert len(sites) == count
    assert sorted(f"{path}:{line}" for path, line in sites - verified_sites) == []
