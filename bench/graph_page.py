"""Opens, pans and zooms the page's graph of many assets. Usage: python -m bench.graph_page"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, expect

from bench.browser import chromium

HERE = Path(__file__).resolve().parent
LAKANA = str(HERE.parent / "build/bin/lakana")
ASSETS = 2000
NAMESPACES = 20
# Turns the wheel once in each frame, and gives the milliseconds between frames. It turns back
# half way, and with `sideways` it pans instead of zooming.
GESTURE = """async (graph, [frames, sideways]) => {
  const times = [];
  for (let i = 0; i <= frames; i++) {
    const delta = (i < frames / 2 ? -1 : 1) * (sideways ? 12 : 2800 / frames);
    const turn = sideways ? { deltaX: delta } : { deltaY: delta };
    graph.dispatchEvent(new WheelEvent("wheel", { ...turn, clientX: 720, clientY: 450 }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, i) => time - times[i]);
}"""


def write_project(folder: Path, count: int) -> None:
    """Each asset but the first namespace's joins two of the 200 before it."""
    names = [f"n{i * NAMESPACES // count:02}.t{i:04}" for i in range(count)]
    chance = random.Random(1)
    (folder / "lakana.yaml").write_text("repo: wide\n")
    for i, name in enumerate(names):
        sql = "SELECT 1 AS id"
        if i >= max(2, count // NAMESPACES):
            sql = "FROM {} JOIN {} USING (id)".format(*chance.sample(names[max(0, i - 200) : i], 2))
        file = folder / "assets" / f"{name.replace('.', '/')}.sql"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(sql)


def measure(page: Page, link: str, count: int, frames: int) -> None:
    page.set_default_timeout(300_000)
    graph = page.get_by_role("application")

    def gesture(name: str, sideways: bool) -> None:
        gaps = graph.evaluate(GESTURE, [frames, sideways])
        slow = statistics.quantiles(gaps, n=20)[-1]
        print(f"| {name} | {statistics.median(gaps):.1f} ms | {slow:.1f} ms |")

    start = time.monotonic()
    page.goto(link)
    graph.wait_for()
    print(f"{count:,} assets were drawn {time.monotonic() - start:.2f} s after opening the link.\n")
    expect(page.get_by_role("button", name=f"{count:,} never built")).to_be_visible()
    print("| Gesture | Median frame | 95th percentile |\n|---|---|---|")
    gesture("Pan, all in sight", sideways=True)
    gesture("Zoom in to the cards, and out", sideways=False)
    page.get_by_role("searchbox").fill(f"t{count // 2:04}")
    page.keyboard.press("Enter")
    page.locator("[data-asset][aria-pressed=true]").wait_for()
    gesture("Pan among cards", sideways=True)
    print("\nEvery asset was in the graph.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.graph_page")
    parser.add_argument("--assets", type=int, default=ASSETS)
    parser.add_argument("--frames", type=int, default=240)
    options = parser.parse_args()
    env = {name: value for name, value in os.environ.items() if not name.startswith("LAKANA_")}
    with tempfile.TemporaryDirectory(prefix="bench-", dir=HERE.parent / "build") as folder:
        write_project(Path(folder), options.assets)
        lakana = [LAKANA, "--local", "-C", folder, "--output", "json"]
        subprocess.run([*lakana, "deploy"], env=env, check=True, stdout=subprocess.DEVNULL)
        serve = [*lakana, "ui", "--port", "0", "--no-open"]
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE) as ui, chromium() as browser:
            try:
                assert ui.stdout is not None
                link = json.loads(ui.stdout.readline())["url"]
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                measure(page, link, options.assets, options.frames)
            finally:
                ui.terminate()


if __name__ == "__main__":
    main()
