import pytest
import torch

from lls48.errors import FileFormatError
from lls48_baselines.engine.tensor_files import load_tensors, save_tensors
from tests.support.storage import create_public_directory, deny_access


def test_load_tensors_tells_a_denied_file_from_a_corrupt_one():
    with create_public_directory() as directory:
        path = directory / "output.safetensors"
        save_tensors(path, {"weight": torch.ones(2)})
        for denied_path in (path, directory):
            with deny_access(denied_path), pytest.raises(PermissionError):
                load_tensors(path)
        path.write_bytes(b"truncated")
        with pytest.raises(FileFormatError, match=path.name):
            load_tensors(path)
