"""A lease that names the host serving a project, since SQLite's WAL works on one host only."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lls48.utils.files import write_text
from lls48_annotation_app.domain.errors import ProjectInUseError

LEASE_FILE = ".server"
RENEWAL_INTERVAL_SECONDS = 20
LEASE_DURATION_SECONDS = 120


def get_host_id() -> str:
    """Return the kernel's boot ID, which containers share, or else the host name."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return socket.gethostname()


def check_not_served_elsewhere(directory: Path) -> None:
    """Raise `ProjectInUseError` if another host holds an unexpired lease on the project."""
    path = directory / LEASE_FILE
    try:
        host_id, _, host_name = path.read_text("utf-8").partition("\n")
        age_seconds = time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return
    if host_id != get_host_id() and age_seconds < LEASE_DURATION_SECONDS:
        raise ProjectInUseError(
            f"{directory} is being served by the host {host_name}, and access from a second host "
            "would corrupt its database. Run the command on that host. If its server has crashed, "
            f"wait {LEASE_DURATION_SECONDS} seconds."
        )


@contextmanager
def hold_lease(directory: Path) -> Iterator[None]:
    """Record this host as the project's server until the block ends."""
    path = directory / LEASE_FILE
    content = f"{get_host_id()}\n{socket.gethostname()}"
    stop_event = threading.Event()

    def renew_lease() -> None:
        while not stop_event.wait(RENEWAL_INTERVAL_SECONDS):
            with suppress(OSError):  # The next renewal tries again.
                write_text(path, content)

    check_not_served_elsewhere(directory)
    write_text(path, content)
    renewal_thread = threading.Thread(target=renew_lease, daemon=True)
    renewal_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        renewal_thread.join()
        path.unlink(missing_ok=True)
