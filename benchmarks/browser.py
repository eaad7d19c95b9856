"""Drawing and clicking, in Chromium against a real server."""

import shutil
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright
from pyvis.network import Network

from benchmarks import cases
from benchmarks.measuring import Row
from explorer import load

serving: Any = import_module("tests.server.process").serving

_PATIENCE = 600_000
_FRAMES = "const frames = () => new Promise((f) => requestAnimationFrame(() => requestAnimationFrame(f)));"
# Each of these starts just after a frame, and gives milliseconds.
_TWO_FRAMES = f"""async () => {{
  {_FRAMES}
  await frames();
  const t = performance.now();
  await frames();
  return performance.now() - t;
}}"""
_CLICK = f"""async ([share, inspector]) => {{
  {_FRAMES}
  const g = document.querySelector(".dx-canvas").graph;
  const node = g.data.nodes[Math.floor(share * g.data.nodes.length)];
  g.network.moveTo(g.whole());
  await frames();
  await frames();
  const t = performance.now();
  g.network.emit("click", {{ pointer: {{ canvas: node }} }});
  if (g.selected !== node.id) throw new Error("the click missed");
  const panel = () => document.querySelector(".st-key-inspector");
  const filled = () => panel().textContent.startsWith(`${{node.card.name}} in`);
  while (inspector && !filled()) await new Promise((done) => setTimeout(done, 2));
  if (!inspector) await frames();
  return performance.now() - t;
}}"""


def _page(browser: Browser) -> Page:
    page = browser.new_context(viewport={"width": 1440, "height": 1000}).new_page()
    page.set_default_timeout(_PATIENCE)
    return page


def _drawn(page: Page, url: str) -> float:
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_function("document.querySelector('.dx-canvas[data-ready]')")
    return time.perf_counter() - start


def _rest(page: Page) -> None:
    page.wait_for_timeout(500)
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(700)


def _clicks(page: Page, inspector: bool) -> float:
    times = []
    for share in (0.1, 0.9, 0.3, 0.7, 0.5, 0.2, 0.8, 0.4, 0.6):
        _rest(page)
        times.append(page.evaluate(_CLICK, [share, inspector]))
    return float(median(times))


def _stock_pyvis(browser: Browser, log: Path) -> float:
    graph, network = next(iter(load(log).graphs.values())), Network(directed=True, cdn_resources="in_line")
    for node in graph.nodes:
        network.add_node(node)
    for edge in graph.edges:
        network.add_edge(edge.source, edge.target)
    log.with_suffix(".html").write_text(network.generate_html(), encoding="utf-8")
    page = _page(browser)
    # Even in line, its template asks a CDN for Bootstrap.
    page.route("http*://**", lambda route: route.abort())
    start = time.perf_counter()
    page.goto(log.with_suffix(".html").as_uri())
    page.evaluate("new Promise((done) => network.once('afterDrawing', done))")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def rows(quick: bool) -> Iterator[Row]:
    scale = 10 if quick else 1
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = Path(folder)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )

        log = cases.write_records(home / "wide.jsonl", cases.one_wide, 1_000 // scale)
        theirs = _stock_pyvis(browser, log)
        with serving(home, log) as server:
            page = _page(browser)
            _drawn(page, f"{server.url}/explore?case=demo-loan")
            ours = _drawn(page, f"{server.url}/explore")
            page.close()
        work = f"First drawing of {1_000 // scale:,} nodes, from navigation, on a running server"
        yield (
            work,
            f"{theirs:.1f} s",
            f"{ours:.2f} s, {theirs / ours:.0f}× faster",
            "≥ 30×",
            theirs >= 30 * ours,
        )

        for size in (1_000 // scale, 10_000 // scale):
            with serving(home, cases.write_records(log, cases.one_wide, size)) as server:
                page = _page(browser)
                _drawn(page, f"{server.url}/explore?more=1")
                ours, theirs = (
                    _clicks(page, inspector=False),
                    median(page.evaluate(_TWO_FRAMES) for _ in range(9)),
                )
                page.close()
            work = f"Click to lit ancestry, {size:,} nodes drawn"
            yield (
                work,
                f"{theirs:.0f} ms",
                f"{ours:.0f} ms, {ours / theirs:.2f}×",
                "≤ 1.5×",
                ours <= 1.5 * theirs,
            )

        size = 1_000_000 // scale**2
        with serving(home, cases.write_records(log, cases.many_small, size)) as server:
            page, times = _page(browser), []
            for query in ("?case=demo-refunds", ""):
                _drawn(page, f"{server.url}/explore{query}")
                times.append(_clicks(page, inspector=True))
        theirs, ours = times
        work = f"Click to filled inspector, {size:,} records open"
        yield work, f"{theirs:.0f} ms", f"{ours:.0f} ms, {ours / theirs:.2f}×", "≤ 1.5×", ours <= 1.5 * theirs
