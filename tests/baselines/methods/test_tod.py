from types import SimpleNamespace

import pytest
import torch

from lls48 import InputError
from tests.support.methods import create_model_stages, get_paper_settings


@pytest.mark.parametrize("first_checkpoint", [1, 2, 3])
def test_teacher_averages_probabilities_from_first_checkpoint_on(dataset, first_checkpoint):
    overrides = {"teacher.epochs": 3, "first_checkpoint": first_checkpoint}
    student, _ = create_model_stages("tod", dataset, overrides)
    teacher = student.soft_labels[0]
    epoch_logits = torch.randn(3, *teacher.train.labels.build_targets().shape)
    expected = epoch_logits[first_checkpoint - 1 :].sigmoid().mean(0)
    engine = SimpleNamespace(device=torch.device("cpu"))

    def simulate_training(lesson):
        for epoch, logits in enumerate(epoch_logits, start=1):
            engine.infer = lambda model, frames, logits=logits: {"logits": logits}
            lesson.after_epoch(epoch)
        # A checkpoint saves the objective's state dict.
        torch.testing.assert_close(lesson.objective.state_dict()["mean_probabilities"], expected)

    engine.fit = simulate_training
    torch.testing.assert_close(teacher.run(engine)["logits"].sigmoid(), expected)


def test_settings_reject_a_first_checkpoint_after_the_last_epoch():
    with pytest.raises(InputError, match="first_checkpoint=9"):
        get_paper_settings("tod", {"first_checkpoint": 9})
