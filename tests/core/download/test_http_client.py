"""Resumption, retries and TLS in the download of one file."""

import sys
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from typing import override

import pytest

from lls48.download.assets import AssetFile
from lls48.download.http_client import DownloadCancelledError, FileDownload
from lls48.errors import InputError, NetworkError
from lls48.utils.hashing import hash_file
from tests.support.download_server import BYTES_BEFORE_DROP
from tests.support.tls import clear_network_environment, run_tls_proxy

FILE_NAME = "lls48-images-001-of-003.zip"


class RecordingEvent(threading.Event):
    """Records each timeout instead of waiting."""

    def __init__(self):
        super().__init__()
        self.timeouts = []

    @override
    def wait(self, timeout=None):
        self.timeouts.append(timeout)
        return self.is_set()


@pytest.fixture
def cancel_event():
    return RecordingEvent()


@pytest.fixture
def download_file(server, cancel_event, tmp_path, monkeypatch):
    """Download `FILE_NAME` with injected failures, and check its content and reported progress."""
    clear_network_environment(monkeypatch)
    source_path = server.directory / FILE_NAME
    output_path = tmp_path / "download.part"
    progress_increments = []

    def download(failures=(), base_url=server.url, **overrides):
        server.failures[FILE_NAME] = list(failures)
        asset_file = AssetFile(
            name=FILE_NAME, sha256=hash_file(source_path), location=f"{base_url}/{FILE_NAME}"
        )
        asset_file = replace(asset_file, **overrides)
        FileDownload(asset_file, output_path, progress_increments.append, cancel_event).run()
        assert output_path.read_bytes() == source_path.read_bytes()
        assert sum(progress_increments) == source_path.stat().st_size

    return download


@pytest.fixture
def tls_proxy(server, download_file, tmp_path, monkeypatch):
    """A forward proxy that inspects TLS, with a certificate for `localhost`."""
    if sys.platform != "linux":
        pytest.skip("the proxy needs all of 127.0.0.0/8")
    with run_tls_proxy(tmp_path, server.server_port, is_forward_proxy=True) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.port}")
        yield proxy


@pytest.mark.parametrize(
    ("failures", "expected_offsets"),
    [
        ([], [0]),
        (["drop"] * 9, [BYTES_BEFORE_DROP * count for count in range(10)]),
        (["drop", "ignore-range"], [0, BYTES_BEFORE_DROP]),
        (["drop", "wrong-offset"], [0, BYTES_BEFORE_DROP, 0]),
        (["corrupt"], [0, 0]),
        (["corrupt drop"], [0, BYTES_BEFORE_DROP, 0]),
        (["503", "408"], [0, 0, 0]),
        (["503"] * 5 + ["drop"] + ["503"] * 5, [0] * 6 + [BYTES_BEFORE_DROP] * 6),
    ],
)
def test_download_recovers_from_transient_failures(
    server, download_file, failures, expected_offsets
):
    download_file(failures)
    assert server.requests[FILE_NAME] == expected_offsets


def test_each_retry_follows_the_redirect_again(server, download_file):
    download_file(["429 300", "drop"], base_url=f"{server.url}/moved")
    assert server.redirect_count == 3


def test_partial_file_is_resumed_by_a_later_download(server, download_file):
    with pytest.raises(NetworkError):
        download_file(["drop"] + ["503"] * 6)
    server.requests.clear()
    download_file()
    assert server.requests[FILE_NAME] == [BYTES_BEFORE_DROP]


@pytest.mark.parametrize(
    ("failures", "expected_delays"),
    [
        (["403 7"], [7]),
        (["429 300", "503 2"], [300, 2]),
        (["403", "429 soon", "500", "502", "504"], [0, 1, 2, 4, 8]),
    ],
)
def test_delay_is_retry_after_or_exponential_backoff(
    download_file, cancel_event, failures, expected_delays
):
    download_file(failures)
    assert cancel_event.timeouts == expected_delays


def test_retry_after_may_be_a_date(download_file, cancel_event):
    download_file([f"403 {formatdate(time.time() + 600, usegmt=True)}"])
    assert cancel_event.timeouts == [pytest.approx(600, abs=30)]


@pytest.mark.parametrize(
    ("failure", "expected_request_count", "expected_text"),
    [
        ("404", 1, "404"),
        ("403", 3, "403"),
        ("503", 6, "503"),
        ("429 7200", 1, "2:00:00"),
        ("corrupt", 3, "checksum"),
    ],
)
def test_persistent_failure_ends_the_download(
    server, download_file, failure, expected_request_count, expected_text
):
    with pytest.raises(NetworkError, match=rf"{FILE_NAME}.*{expected_text}"):
        download_file([failure] * 9)
    assert len(server.requests[FILE_NAME]) == expected_request_count


def test_body_larger_than_the_pinned_size_is_rejected(server, download_file):
    with pytest.raises(NetworkError, match=FILE_NAME):
        download_file(max_size_bytes=1000)
    assert server.requests[FILE_NAME] == [0]


@pytest.mark.parametrize("failures", [[], ["429 300"]], ids=["in the body", "in a wait"])
def test_cancel_event_ends_the_download(server, download_file, cancel_event, failures):
    cancel_event.set()
    with pytest.raises(DownloadCancelledError):
        download_file(failures)
    assert server.requests[FILE_NAME] == [0]


def test_untrusted_certificate_fails_without_a_retry(
    server, download_file, tls_proxy, cancel_event
):
    with pytest.raises(InputError, match="localhost") as error_info:
        download_file(base_url=f"https://localhost:{server.server_port}")
    assert "SSL_CERT_FILE" in f"{error_info.value} {error_info.value.hint}"
    assert not cancel_event.timeouts


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_certificate_authority_from_the_environment_is_trusted(
    server, download_file, tls_proxy, monkeypatch, variable
):
    # OpenSSL locates the system's trust store through SSL_CERT_FILE, which requests ignores.
    monkeypatch.setenv(variable, tls_proxy.ca_file)
    download_file(base_url=f"https://localhost:{server.server_port}")
    assert tls_proxy.connect_requests
    assert server.requests[FILE_NAME] == [0]


def test_certificate_for_another_host_is_rejected(server, download_file, tls_proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", tls_proxy.ca_file)
    with pytest.raises(InputError, match="IP address mismatch"):  # OpenSSL's text.
        download_file(base_url=f"https://127.0.0.1:{server.server_port}")


def test_proxy_authentication_fails_without_a_retry(server, download_file, tls_proxy, cancel_event):
    tls_proxy.connect_status = 407
    with pytest.raises(InputError, match="407") as error_info:
        download_file(base_url=f"https://localhost:{server.server_port}")
    assert "HTTPS_PROXY" in f"{error_info.value} {error_info.value.hint}"
    assert not cancel_event.timeouts
