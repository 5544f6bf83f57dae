"""Keeps UCX on loopback."""

import pytest

from support.harness import need_family
from support.releases import need_ucx_on_loopback


@pytest.fixture(autouse=True)
def over_loopback(monkeypatch):
    need_family("ucx")
    need_ucx_on_loopback()
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")
