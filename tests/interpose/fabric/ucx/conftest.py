"""Keeps UCX on loopback."""

import pytest

from support.harness import need_family


@pytest.fixture(autouse=True)
def over_loopback(monkeypatch):
    need_family("ucx")
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")
