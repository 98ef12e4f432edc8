"""The review app in Chromium: from the accept key to the next clip painted, on 1080p frames."""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import lls48
from benchmarks.support.external_data import write_replica
from benchmarks.support.timing import print_speedup
from lls48_annotation_app.exchange import create_project
from tests.support.browser import LAPTOP_VIEWPORT, launch_chromium
from tests.support.review_page import ReviewPage
from tests.support.review_project import ProjectDriver
from tests.support.server import ServerProcess

PRESS_COUNT = 40
PRESSES_PER_REVIEWER = 5
REVIEWER_COUNT = 10

# Each press comes 0.6 s after the last paint, which is nearly as fast as the app allows.
TIMING_SCRIPT = """([pressCount, contentExpression]) => void (window.timing = (async () => {
    const getContent = new Function(`return ${contentExpression}`);
    const waitForPaint = () =>
        new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const durations = [];
    for (let pressIndex = 0; pressIndex < pressCount; pressIndex++) {
        await new Promise((resolve) => setTimeout(resolve, 600));
        const previousContent = getContent();
        const startTime = performance.now();
        const event = new KeyboardEvent("keydown", { key: "a", bubbles: true });
        if (document.querySelector(".clip-screen")) document.body.dispatchEvent(event);
        else document.querySelector(".stButton button").click();
        const isPending = () =>
            !getContent() || getContent().some((value, index) => value == previousContent[index]);
        while (isPending()) {
            if (performance.now() - startTime > 30000) throw new Error(document.body.innerText);
            await waitForPaint();
        }
        await waitForPaint();
        durations.push((performance.now() - startTime) / 1000);
    }
    return durations;
})())"""
APP_CONTENT_EXPRESSION = "[document.querySelector('.clip-screen').dataset.clip]"
BASELINE_CONTENT_EXPRESSION = """((images) =>
    images.length == 5 && images.every((image) => image.complete)
    && images.map((image) => image.src))([...document.querySelectorAll('img')])"""


def time_key_presses(pages: list, press_count: int, content_expression: str) -> list[float]:
    for page in pages:
        page.evaluate(TIMING_SCRIPT, [press_count, content_expression])
    return [seconds for page in pages for seconds in page.evaluate("window.timing")]


def write_full_hd_images(directory: Path) -> list[Path]:
    source = lls48.open_dataset(
        write_replica(directory / "replica", "--clips", 48, "--images") / "LLS48"
    )
    path_by_size = {path.stat().st_size: path for path in sorted(source.root.rglob("*.png"))}
    heights = {path: int.from_bytes(path.read_bytes()[20:24]) for path in path_by_size.values()}
    (directory / "images").mkdir()
    for index, path in enumerate([p for p, height in heights.items() if height == 1080][:10]):
        (directory / f"images/{index}.png").hardlink_to(path)
    return sorted((directory / "images").iterdir())


def repeat_dataset(
    labels: lls48.Dataset, image_paths: list[Path], repeat_count: int, root: Path
) -> lls48.Dataset:
    """Repeat the cases `repeat_count` times, with a separate hard link for every frame."""
    table = pa.concat_tables([labels.table] * repeat_count)
    for column_index, name in enumerate(["frame_id", "image", "case", "video", "segment"]):
        values = [
            f"{copy}-{value}" for copy in range(repeat_count) for value in labels.get_column(name)
        ]
        table = table.set_column(column_index, name, pa.array(values))
    for row, image in enumerate(table["image"].to_pylist()):
        (root / "images" / image).parent.mkdir(parents=True, exist_ok=True)
        (root / "images" / image).hardlink_to(image_paths[row % len(image_paths)])
    return replace(labels, table=table, root=root, image_directory="images")


def time_baseline_page(browser, image_directory: Path) -> float:
    server = ServerProcess()
    options = ["--server.address=127.0.0.1", f"--server.port={server.port}"]
    options += ["--server.headless=true", "--browser.gatherUsageStats=false"]
    script = Path(__file__).parents[1] / "reference/streamlit_page.py"
    server.command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        script,
        *options,
        "--",
        image_directory,
    ]
    with server, browser.new_page(viewport=LAPTOP_VIEWPORT) as page:
        page.goto(server.url)
        page.wait_for_function(BASELINE_CONTENT_EXPRESSION)
        return float(
            np.percentile(time_key_presses([page], PRESS_COUNT, BASELINE_CONTENT_EXPRESSION), 95)
        )


def main(directory: Path) -> None:
    image_paths = write_full_hd_images(directory)
    labels = lls48.open_dataset(write_replica(directory / "labels") / "LLS48")
    names = [f"reviewer {index}" for index in range(REVIEWER_COUNT)]
    with launch_chromium() as browser:
        baseline_seconds = time_baseline_page(browser, directory / "images")
        for repeat_count in (1, 10):
            dataset = repeat_dataset(
                labels, image_paths, repeat_count, directory / f"data-{repeat_count}"
            )
            start_time = time.perf_counter()
            project = create_project.create_project(directory / f"project-{repeat_count}", dataset)
            suffix = f"; init took {time.perf_counter() - start_time:.1f} s"
            ProjectDriver(project, dict.fromkeys(names, "reviewer"))
            with ServerProcess("review", "serve", project.directory) as server:
                reviewers = [ReviewPage(browser, server.url, names[0])]
                p95_seconds = float(
                    np.percentile(
                        time_key_presses([reviewers[0].page], PRESS_COUNT, APP_CONTENT_EXPRESSION),
                        95,
                    )
                )
                task = f"Accept to paint, 95th percentile, {len(dataset) // 5:,} clips"
                print_speedup(task, "st.image", baseline_seconds, p95_seconds, suffix)
                reviewers += [ReviewPage(browser, server.url, name) for name in names[1:]]
                seconds = time_key_presses(
                    [reviewer.page for reviewer in reviewers],
                    PRESSES_PER_REVIEWER,
                    APP_CONTENT_EXPRESSION,
                )
                with project.begin_read() as db:
                    final_count = db.fetch_value(
                        "SELECT count(*) FROM clips WHERE status = 'final'"
                    )
                print(
                    f"  {REVIEWER_COUNT} reviewers at once: {np.percentile(seconds, 95):.2f} s; "
                    f"{final_count - PRESS_COUNT} of {len(seconds)} decisions stored; "
                    f"{sum(len(reviewer.errors) for reviewer in reviewers)} errors",
                    flush=True,
                )
                for reviewer in reviewers:
                    reviewer.page.context.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
