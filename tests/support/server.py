"""Run one of the project's servers as a subprocess on loopback."""

import socket
import subprocess
import sys
import time

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.05


def reserve_port():
    """Return an OS-assigned port that the OS will not assign to anyone else for about a minute.

    Closing an accepted connection first leaves the port in TIME_WAIT, where only a socket that
    names the port and sets SO_REUSEADDR, as `socket.create_server` does, can bind it.
    """
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
        with socket.create_connection((HOST, port)):
            connection, _ = listener.accept()
            connection.close()
    return port


class ServerProcess:
    """`lls48 ARGUMENTS --port PORT`, which can be killed and restarted on the same port."""

    def __init__(self, *arguments):
        self.port = reserve_port()
        self.url = f"http://{HOST}:{self.port}"
        self.command = [sys.executable, "-m", "lls48", *arguments, "--port", self.port]
        self.process = None

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, timeout=START_TIMEOUT_SECONDS):
        """Start the process, and wait up to `timeout` seconds until it accepts connections."""
        command = [str(argument) for argument in self.command]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + timeout
        while not self._is_listening():
            if not self.is_running:
                raise RuntimeError(f"{command} exited with code {self.process.returncode}.")
            if time.monotonic() > deadline:
                self.kill()
                raise TimeoutError(f"{command} did not listen within {timeout} seconds.")
            time.sleep(POLL_INTERVAL_SECONDS)
        return self

    def kill(self):
        """Kill the process without a graceful shutdown, if it was started."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception_info):
        self.kill()
