"""How soon the console shows a large cluster, in real Chromium. All nodes are simulated.

It needs no engine, so it also runs by itself: python3 -m bench.console
"""

import statistics

from bench.common import Figures, report
from bench.placement import alike, place
from lab.browser import Browser, browser_on, sign_in
from lab.drover import Drover
from lab.network import Host

# By the browser's own clock, from the start of the navigation to the frame after the element is there.
WHEN_PAINTED = """
    const [selector, done] = arguments;
    const look = () => requestAnimationFrame(document.querySelector(selector) ? () => done(performance.now()) : look);
    look();
"""


def seconds_to_paint(page: Browser, address: str, selector: str) -> float:
    """The median of five loads of the page, none of which the browser has cached."""
    times = []
    for _ in range(5):
        page.driver.get("about:blank")
        page.driver.get(f"https://127.0.0.1:7460/console/#/{address}")
        times.append(float(page.driver.execute_async_script(WHEN_PAINTED, selector)) / 1000)
    return statistics.median(times)


def first_paint() -> Figures:
    flags = ["--simulate", "5000", "--listen", "127.0.0.1:7460"]
    with Host() as host, Drover(flags=flags, host=host) as server, browser_on(host) as page:
        server.wait_for_nodes(5000)
        place(server, alike(1000, 100))
        sign_in(page, server)
        return {
            "the first page, whole, s": seconds_to_paint(page, "", ".notice.good ~ .frame article"),
            "the workloads, s": seconds_to_paint(page, "workloads", "td"),
            "the nodes, sorted, s": seconds_to_paint(page, "nodes?sort=-Replicas", "td"),
            "one node, s": seconds_to_paint(page, "nodes/sim-2500", "table[aria-label=replicas] td"),
        }


if __name__ == "__main__":
    report("The console", 3, {"Drover": first_paint})
