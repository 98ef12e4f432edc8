"""The address that a server listens on, and the hosts and origins that it accepts."""

import ipaddress
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from lls48.errors import ConfigurationError, NetworkError

LOOPBACK_HOSTNAMES = ("127.0.0.1", "localhost", "::1")

_IPV6_SUBSCRIBER_PREFIX_LENGTH = 64


@dataclass(frozen=True)
class ServerAddress:
    """A loopback address, or any address behind a TLS reverse proxy.

    Raises:
        ConfigurationError: If `public_url` is not an HTTPS origin, or is missing although `host`
            is not a loopback address.
    """

    host: str = "127.0.0.1"
    port: int = 8501
    public_url: str | None = None
    """The URL of the TLS reverse proxy, if there is one."""

    def __post_init__(self) -> None:
        if self.public_url:
            url_parts = urlsplit(self.public_url)
            if url_parts.scheme != "https" or not url_parts.hostname or url_parts.path.strip("/"):
                raise ConfigurationError(
                    f"The public URL {self.public_url!r} must use https and have no path, "
                    "like https://review.example.org.",
                    hint="Pass the proxy's address as --url.",
                )
        elif not is_loopback(self.host):
            raise ConfigurationError(
                f"The host {self.host} is not a loopback address, so passwords and data would "
                "cross the network unencrypted. Run the server behind a TLS reverse proxy.",
                hint="Pass the proxy's address as --url.",
            )

    @property
    def url(self) -> str:
        """The server's origin as a browser sends it: lowercase, and without port 443."""
        if self.public_url:
            return self.public_url.rstrip("/").lower().removesuffix(":443")
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}".lower()

    @property
    def allowed_hostnames(self) -> list[str]:
        """The hostnames that a request's `Host` header may have."""
        return [urlsplit(self.url).hostname or "", self.host, *LOOPBACK_HOSTNAMES]

    def is_request_allowed(self, host: str | None, origin: str | None) -> bool:
        """Check the `Host` and `Origin` headers against cross-site requests and DNS rebinding."""
        host = (host or "").lower()
        hostname = re.sub(r":\d+$", "", host).strip("[]")
        return hostname in self.allowed_hostnames and origin in (None, self.url, f"http://{host}")

    def identify_client(self, peer: str, forwarded_for: Sequence[str]) -> str:
        """Return the key for a client's rate limit, or "" if the proxy sends no client address.

        Args:
            peer: The address of the connection, which is the proxy's if `public_url` is set.
            forwarded_for: The values of the request's `X-Forwarded-For` headers.
        """
        if not self.public_url:
            return peer
        # The proxy appends the last entry. The client controls the earlier ones.
        entry = ",".join(forwarded_for).rpartition(",")[2].strip()
        has_port = entry.startswith("[") or entry.count(":") == 1
        try:
            hostname = urlsplit(f"//{entry}").hostname if has_port else entry
            client = ipaddress.ip_address(hostname or "")
        except ValueError:
            return ""
        # With `peer` in the key, a request that bypasses the proxy cannot lock out its clients.
        if isinstance(client, ipaddress.IPv6Address):
            subnet = ipaddress.ip_network(
                (client.packed, _IPV6_SUBSCRIBER_PREFIX_LENGTH), strict=False
            )
            return f"{client.ipv4_mapped or subnet} via {peer}"
        return f"{client} via {peer}"

    def create_listener(self) -> socket.socket:
        """Return a listening TCP socket that is bound to this address.

        Raises:
            NetworkError: If the address is in use or cannot be bound.
        """
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise NetworkError(
                f"Cannot listen on {self.host}, port {self.port}: {reason}.",
                hint="Try another --port.",
            ) from None
        # Connections inherit this. Without it, a response's second packet is delayed by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback IP address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
