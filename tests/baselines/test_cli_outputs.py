def test_predict_checks_its_outputs_before_loading_a_model(cli, tmp_path):
    (tmp_path / "user.html").write_text("a page by the user")
    options = ["--video", tmp_path / "missing.mp4", "--out", tmp_path / "user.csv"]
    assert "user.html" in cli("predict", "missing", *options, ok=False).error


def test_explain_checks_its_output_before_loading_a_model(cli, dataset_copy):
    image_path = next(dataset_copy.rglob("*.png"))
    result = cli("explain", "missing", "frame", "--out", image_path, ok=False)
    assert image_path.name in result.error
