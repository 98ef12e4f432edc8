"""TLS proxies on loopback, with certificates from a generated certificate authority."""

import re
import selectors
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from typing import override

import requests
import trustme
from requests.adapters import HTTPAdapter

PROXY_SOURCE_ADDRESS = "127.0.0.9"
"""The source address of connections to the backend, which simulates a proxy on another host."""
RELAY_TIMEOUT_SECONDS = 60
CHUNK_BYTES = 2**16


class _ProxyHandler(socketserver.BaseRequestHandler):
    @override
    def handle(self):
        proxy = self.server
        with suppress(OSError):
            if proxy.is_forward_proxy:
                proxy.connect_requests.append(_read_request_head(self.request))
                self.request.sendall(f"HTTP/1.1 {proxy.connect_status} -\r\n\r\n".encode())
            backend_address = ("127.0.0.1", proxy.backend_port)
            source_address = (PROXY_SOURCE_ADDRESS, 0)
            with (
                proxy.ssl_context.wrap_socket(self.request, server_side=True) as client,
                socket.create_connection(backend_address, source_address=source_address) as backend,
            ):
                backend.sendall(self._rewrite_request_head(_read_request_head(client)))
                _relay_traffic(client, backend)

    def _rewrite_request_head(self, head):
        head = re.sub(r"(?i)Connection: keep-alive", "Connection: close", head)
        if self.server.sends_forwarded_for:
            head = f"{head[:-2]}X-Forwarded-For: {self.client_address[0]}\r\n\r\n"
        return head.encode()


def _read_request_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (byte := connection.recv(1)):
            raise ConnectionError
        head += byte
    return head.decode()


def _relay_traffic(client, backend):
    with selectors.DefaultSelector() as selector:
        selector.register(client, selectors.EVENT_READ, backend)
        selector.register(backend, selectors.EVENT_READ, client)
        while client.pending():
            backend.sendall(client.recv(CHUNK_BYTES))
        while events := selector.select(timeout=RELAY_TIMEOUT_SECONDS):
            for key, _ in events:
                if not (chunk := key.fileobj.recv(CHUNK_BYTES)):
                    return
                key.data.sendall(chunk)


@contextmanager
def run_tls_proxy(directory, backend_port=None, *, is_forward_proxy=False):
    """Terminate TLS for `localhost`, and relay each request to `backend_port`.

    A forward proxy first answers CONNECT, as one that inspects TLS does.
    """
    authority = trustme.CA()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _ProxyHandler) as proxy:
        proxy.daemon_threads = True
        proxy.backend_port = backend_port
        proxy.is_forward_proxy = is_forward_proxy
        proxy.sends_forwarded_for = True
        proxy.connect_status = 200
        proxy.connect_requests = []
        proxy.ssl_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("localhost").configure_cert(proxy.ssl_context)
        proxy.ca_file = str(directory / "authority.pem")
        authority.cert_pem.write_to_path(proxy.ca_file)
        proxy.port = proxy.server_address[1]
        proxy.url = f"https://localhost:{proxy.port}"
        threading.Thread(
            target=proxy.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True
        ).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


def create_client(proxy, source_address):
    """Return a session that trusts `proxy` and connects from the loopback `source_address`."""
    adapter = HTTPAdapter()
    adapter.poolmanager.connection_pool_kw["source_address"] = (source_address, 0)
    session = requests.Session()
    session.mount("https://", adapter)
    session.trust_env = False
    session.verify = proxy.ca_file
    return session


def clear_network_environment(monkeypatch):
    """Unset the variables that configure proxies and trusted certificates."""
    for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
