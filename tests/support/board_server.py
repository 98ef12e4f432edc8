"""Leaderboard servers on loopback with a fixed clock, so that no quota resets during a test."""

import socket
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

import uvicorn

from lls48.utils.server_address import ServerAddress
from lls48_leaderboard.board import Board
from lls48_leaderboard.server import create_app, run_server

FIXED_TIME = datetime(2027, 1, 1, 12, tzinfo=UTC)


def get_fixed_time():
    return FIXED_TIME


@contextmanager
def serve_in_thread(board, clock=get_fixed_time):
    """Serve `board` from this process, and yield its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = ServerAddress("127.0.0.1", listener.getsockname()[1])
        app = create_app(board, address, clock=clock)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address.url
        finally:
            server.should_exit = True
            thread.join()


def build_server_command(board, port):
    """Return a command that serves `board` in a subprocess, which a test can kill."""
    return [sys.executable, "-P", __file__, str(board.directory), str(port)]


def _serve_forever(board_directory, port):
    address = ServerAddress("127.0.0.1", int(port))
    app = create_app(Board(board_directory), address, clock=get_fixed_time)
    with address.create_listener() as listener:
        run_server(app, listener)


if __name__ == "__main__":
    _serve_forever(*sys.argv[1:])
