"""Run the command line in a process that crashes, without cleanup, at a chosen file write."""

import itertools
import os
import subprocess
import sys
from unittest.mock import patch

CRASH_EXIT_STATUS = 137
SHARD_BYTES = 200_000
"""Small, so that a small dataset's frame cache takes several writes."""


def run_cli_until_crash(write_number, *arguments, path_substring=""):
    """Run `lls48` with `arguments` in a subprocess, and return its `CompletedProcess`.

    Args:
        write_number: The process crashes before this atomic write, counted from 1, takes effect.
            With 0, it must succeed.
        arguments: The command and its options.
        path_substring: Only writes to paths that contain this are counted.
    """
    command = [sys.executable, "-P", __file__, str(write_number), path_substring]
    process = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    assert process.returncode == (CRASH_EXIT_STATUS if write_number else 0), process.stderr
    return process


def _run_cli(write_number, path_substring, arguments):
    from lls48.cli import main

    # Unlike an assignment, `patch` fails if a constant has been renamed.
    patch("lls48.frames.store.SHARD_BYTES", SHARD_BYTES).start()
    if arguments[0] == "train":
        import torch

        torch.set_num_threads(1)
        patch("lls48_baselines.engine.trainer.CHECKPOINT_INTERVAL_SECONDS", -1).start()
        patch("lls48_baselines.engine.trainer.MIN_INTERVAL_TO_SAVE_RATIO", -1).start()
    write_counter = itertools.count(1)
    replace_file = os.replace

    def replace_or_crash(source, destination):
        if path_substring in str(destination) and next(write_counter) == write_number:
            os._exit(CRASH_EXIT_STATUS)
        replace_file(source, destination)

    os.replace = replace_or_crash
    main(arguments)


if __name__ == "__main__":
    _run_cli(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
