"""HTTP sessions that verify certificates with the operating system's trust store."""

import ssl
from collections.abc import Iterator
from functools import cached_property
from typing import Any, override

import requests
import truststore
from requests.adapters import HTTPAdapter

from lls48.errors import NetworkError


class _SystemTrustAdapter(HTTPAdapter):
    """Trusts the system's certificates. requests adds certifi's, or `$REQUESTS_CA_BUNDLE`."""

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    @override
    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool_options = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool_options, "ssl_context": self._ssl_context}

    @override
    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.lower().startswith("https:"):
            options["proxy_ssl_context"] = self._ssl_context
        return super().proxy_manager_for(proxy, **options)


def create_session() -> requests.Session:
    """Return a session for one thread. It respects `$HTTPS_PROXY` and `$SSL_CERT_FILE`."""
    session = requests.Session()
    session.mount("https://", _SystemTrustAdapter())
    return session


def raise_if_permanent(error: Exception, host: str | None) -> None:
    """Raise `NetworkError` if `error` is a connection failure that no retry can resolve."""
    for cause in _iterate_causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = getattr(cause, "verify_message", None) or cause
            raise NetworkError(
                f"The TLS certificate for {host} failed verification: {str(reason).rstrip('.')}. "
                "If your network inspects TLS, add its root certificate to the system's trust "
                "store, or set SSL_CERT_FILE to that certificate's PEM file. Otherwise check the "
                "address and this computer's clock."
            ) from None
        # http.client reports the proxy's status code only as text.
        if "Tunnel connection failed: 407" in str(cause):
            raise NetworkError(
                f"The proxy requires authentication (407) to reach {host}. "
                "Set HTTPS_PROXY to http://USER:PASSWORD@HOST:PORT."
            ) from None


def describe_connection_error(error: Exception) -> str:
    """Return the innermost cause of `error`, such as `Connection refused`."""
    *_, root_cause = _iterate_causes(error)
    message = getattr(root_cause, "strerror", None) or str(root_cause)[:200]
    return message or type(root_cause).__name__


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        # urllib3 passes some causes as an argument, without chaining them.
        wrapped_errors = (value for value in error.args if isinstance(value, BaseException))
        error = error.__cause__ or next(wrapped_errors, None) or error.__context__
