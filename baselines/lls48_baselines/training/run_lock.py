"""Let processes that train the same experiment share a run directory, and reject any other."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from lls48.errors import StorageError
from lls48.utils.locking import is_locked, lock_directory
from lls48.utils.output_directory import check_output_directory
from lls48.utils.paths import RUN_MANIFEST_FILE
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.runs.manifest import STAGES_DIRECTORY

PROCESSES_DIRECTORY = ".processes"
"""Has a locked directory for each running process, whose name starts with its experiment's key."""
EXCLUSIVE_KEY = "exclusive"


def lock_run_files(run_directory: Path) -> AbstractContextManager[None]:
    """Return a context in which no other process joins the run or writes its top-level files."""
    return lock_directory(run_directory, "updating the run")


@contextmanager
def join_run(
    run_directory: Path, runtime: Runtime, compute_key: Callable[[], str] | None = None
) -> Iterator[None]:
    """Register this job as one of those that train in `run_directory`.

    Args:
        run_directory: A run directory, or an empty or missing one.
        runtime: The job's process group, whose main process registers it.
        compute_key: Returns a key that is equal for jobs that may run at the same time. `None`
            admits no other job.

    Raises:
        InputError: If `run_directory` holds other files.
        StorageError: If a job with another key is running in it.
    """
    with ExitStack() as stack:

        def register_process() -> None:
            check_output_directory(run_directory, [STAGES_DIRECTORY, RUN_MANIFEST_FILE])
            key = compute_key() if compute_key else EXCLUSIVE_KEY
            with lock_run_files(run_directory):
                (run_directory / STAGES_DIRECTORY).mkdir(exist_ok=True)
                _check_can_share(run_directory, key, _prune_processes(run_directory))
                stack.callback(unregister_process)
                entry = run_directory / PROCESSES_DIRECTORY / f"{key}-{secrets.token_hex(8)}"
                stack.enter_context(lock_directory(entry, "training"))

        def unregister_process() -> None:
            with lock_run_files(run_directory):
                if not _prune_processes(run_directory):
                    shutil.rmtree(run_directory / PROCESSES_DIRECTORY, ignore_errors=True)

        runtime.run_on_main_process(register_process)
        yield


def _check_can_share(run_directory: Path, key: str, running_keys: set[str]) -> None:
    if running_keys and EXCLUSIVE_KEY in {key, *running_keys}:
        reason = "`reproduce` cannot share a directory"
    elif running_keys - {key}:
        reason = "its method, settings, labels or images differ. Only the folds may differ"
    else:
        return
    raise StorageError(
        f"Another process is training in {run_directory}, and {reason}. Let it finish, or use "
        "another output directory."
    )


def _prune_processes(run_directory: Path) -> set[str]:
    """Delete the entries of processes that have exited, and return the keys of the others."""
    running_keys = set()
    for entry in run_directory.glob(f"{PROCESSES_DIRECTORY}/*-*"):
        if is_locked(entry):
            running_keys.add(entry.name.partition("-")[0])
        else:
            shutil.rmtree(entry)
    return running_keys
