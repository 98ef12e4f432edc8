"""Training in two processes under `torchrun`, on the loopback interface."""

import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.torch import load_file

from lls48.schema import Result
from lls48_baselines import open_models, predict
from tests.support.training import (
    format_set_options,
    get_quick_overrides,
    read_json_file,
    read_scores,
)

# Starting the processes takes longer than training, so one launch covers the API and the CLI.
SCRIPT = """
import sys
import lls48, lls48.cli, lls48_baselines

dataset = lls48.open_dataset({data_directory!r})
lls48_baselines.train("joint", dataset, "joint", preset="tiny", settings={settings}, folds=[0, 1])
lls48.cli.main(sys.argv[1:])
"""


@pytest.mark.slow
def test_two_processes_train_and_predict_each_frame_once(dataset, tmp_path):
    joint_settings = get_quick_overrides("joint") | {"validation_cases": 1, "frozen": True}
    script_path = tmp_path / "train_twice.py"
    script_path.write_text(SCRIPT.format(data_directory=str(dataset.root), settings=joint_settings))
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += [script_path, "train", "curconmix-plus", "--preset", "tiny", "--json"]
    command += ["--data", dataset.root, "--out", "curconmix", "--fold", "0", "--fold", "1"]
    command += format_set_options(
        get_quick_overrides("curconmix-plus") | {"validation_cases": 1, "student.accumulate": 2}
    )
    environment = os.environ | {"ACCELERATE_USE_CPU": "1", "GLOO_SOCKET_IFNAME": "lo"}
    process = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert Result.model_validate_json(process.stdout).protocol.frames == 60

    bank = load_file(next(tmp_path.glob("curconmix/stages/bank-*/output.safetensors")))
    assert len(bank["features"]) == 105
    for run_directory in (tmp_path / "joint", tmp_path / "curconmix"):
        assert read_json_file(run_directory)["hardware"].startswith("2 × cpu")
        expected = predict(open_models([run_directory]), dataset)
        scores = read_scores(run_directory).loc[expected.frame_ids].filter(like="triplet_")
        np.testing.assert_allclose(scores, expected.triplet, atol=1e-2)
