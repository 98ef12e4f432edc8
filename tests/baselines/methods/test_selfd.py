import pytest
import torch
from safetensors.torch import load_file

from lls48 import InputError
from lls48_baselines import open_models
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.nn.frame_model import FrameModel
from tests.support.methods import TINY_BACKBONE, get_paper_settings


@pytest.mark.slow
def test_ensemble_averages_the_logits_that_its_members_share(train_run, dataset):
    settings = {
        "members": "plain,large,phases",
        "precision": "fp32",
        "teacher.epochs": 1,
        "student.epochs": 1,
    }
    run_directory = train_run("selfd", settings=settings)
    frames = FrameSequence(dataset.fold(0).test, 48)
    runtime = Runtime("fp32")
    member_logits = [
        runtime.infer(FrameModel.from_state_dict(TINY_BACKBONE, load_file(path)), frames)["logits"]
        for path in sorted(run_directory.glob("stages/*-student-*/output.safetensors"))
    ]
    assert [logits.shape[1] for logits in member_logits] == [25, 25 + 5, 25]
    predictor = open_models([run_directory])[0].folds[0].load_predictor()
    expected = sum(logits[:, :25] for logits in member_logits) / 3
    torch.testing.assert_close(predictor.predict_logits(frames, runtime), expected)


def test_settings_reject_members_with_different_window_lengths():
    with pytest.raises(InputError, match="x3d-m"):
        get_paper_settings("selfd", {"members": "plain,large", "large.backbone": "x3d-m"})
