import sys
import time
from http import HTTPStatus

import pytest

from lls48.utils.server_address import ServerAddress
from lls48_annotation_app.auth.sessions import MAX_FAILURES_PER_ADDRESS
from tests.support.review_project import PASSWORD
from tests.support.server import ServerProcess
from tests.support.tls import create_client, run_tls_proxy


def exhaust_last_address_limit(project):
    """Repeat the latest failed login's client address until it reaches its rate limit."""
    with project.begin_write() as db:
        address = db.fetch_value(
            "SELECT client_address FROM failed_logins ORDER BY created_at DESC"
        )
        db.executemany(
            "INSERT INTO failed_logins (normalized_name, client_address, created_at) "
            "VALUES (?, ?, ?)",
            [
                (f"name {index}", address, time.time())
                for index in range(1, MAX_FAILURES_PER_ADDRESS)
            ],
        )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
def test_failed_logins_behind_proxy_throttle_only_their_client(driver, tmp_path):
    def post_login(client, name, password=PASSWORD, headers=None):
        form = {"name": name, "password": password}
        return client.post(f"{proxy.url}/sign-in", form, headers=headers, allow_redirects=False)

    with (
        run_tls_proxy(tmp_path) as proxy,
        ServerProcess("review", "serve", driver.project.directory, "--url", proxy.url) as server,
    ):
        proxy.backend_port = server.port
        failing_client = create_client(proxy, "127.0.0.2")
        other_client = create_client(proxy, "127.0.0.3")
        assert post_login(failing_client, "ann", "wrong").status_code == HTTPStatus.UNAUTHORIZED
        exhaust_last_address_limit(driver.project)
        for headers in (None, {"X-Forwarded-For": "127.0.0.3"}):
            response = post_login(failing_client, "bo", headers=headers)
            assert response.status_code == HTTPStatus.TOO_MANY_REQUESTS
        response = post_login(other_client, "rae", headers={"Origin": proxy.url})
        assert response.status_code == HTTPStatus.SEE_OTHER
        assert "Secure" in response.headers["Set-Cookie"]
        assert other_client.get(f"{proxy.url}/frames/1").status_code == HTTPStatus.OK

        # Without the header, clients are indistinguishable, and no address is throttled.
        proxy.sends_forwarded_for = False
        assert post_login(failing_client, "ann", "wrong").status_code == HTTPStatus.UNAUTHORIZED
        exhaust_last_address_limit(driver.project)
        assert post_login(other_client, "sam").status_code == HTTPStatus.SEE_OTHER


@pytest.mark.parametrize(
    ("forwarded_for", "expected_key"),
    [
        (["192.0.2.1, 192.0.2.2"], "192.0.2.2 via proxy"),
        (["192.0.2.1", "192.0.2.2:50123"], "192.0.2.2 via proxy"),
        (["::ffff:192.0.2.2"], "192.0.2.2 via proxy"),
        (["[2001:db8::7]:50123"], "2001:db8::/64 via proxy"),
        (["unknown"], ""),
        ([], ""),
    ],
)
def test_client_key_is_last_forwarded_entry_only_behind_proxy(forwarded_for, expected_key):
    proxied_address = ServerAddress(public_url="https://localhost")
    assert proxied_address.identify_client("proxy", forwarded_for) == expected_key
    assert ServerAddress().identify_client("127.0.0.1", forwarded_for) == "127.0.0.1"


def test_public_url_with_default_port_matches_origin():
    address = ServerAddress(public_url="https://localhost:443/")
    assert address.is_request_allowed("localhost", "https://localhost")
