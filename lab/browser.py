"""Real Chromium, on a host of the lab."""

import contextlib
import functools
import tempfile
from pathlib import Path
from typing import Any, Iterator

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.remote.remote_connection import RemoteConnection

from lab import ROOT
from lab.drover import Drover
from lab.network import Host
from lab.publishing import serving
from lab.waiting import wait_for

# The server's certificate is its own, and the host has no way out.
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--ignore-certificate-errors",
    "--disable-background-networking",
]


class Browser:
    def __init__(self, host: Host, profile: str) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for flag in (*FLAGS, "--no-proxy-server", "--disable-dev-shm-usage", f"--user-data-dir={profile}"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.downloads = Path(profile, "downloads")
        options.add_experimental_option("prefs", {"download.default_directory": str(self.downloads)})
        connection = RemoteConnection("http://127.0.0.1:9515", ignore_proxy=True)
        send = connection.execute

        def send_from_host(*words: Any) -> object:
            return host.call(functools.partial(send, *words))

        connection.execute = send_from_host
        self.driver = webdriver.Remote(connection, options=options)
        self.driver.set_window_size(1280, 900)

    def script(self, text: str, *values: Any) -> Any:
        return self.driver.execute_script(text, *values)

    def go(self, place: str) -> None:
        self.script("location.hash = arguments[0]", place)

    def text(self, selector: str = "body") -> str:
        return str(self.script("return document.querySelector(arguments[0])?.innerText ?? ''", selector))

    def wait_for_text(self, words: str, selector: str = "body") -> None:
        try:
            wait_for(lambda: words in self.text(selector), f"the page to say {words!r}")
        except Exception as error:
            raise AssertionError(f"{words!r} is not in:\n{self.text(selector)}") from error

    def all(self, xpath: str) -> list[Any]:
        return list(self.driver.find_elements("xpath", xpath))

    def press(self, label: str) -> None:
        """A button or a link, once it can be pressed."""
        xpath = f"(//button | //a)[normalize-space()='{label}' and not(@aria-disabled='true')]"

        def click() -> bool:
            # The page may have drawn it anew since it was found.
            with contextlib.suppress(StaleElementReferenceException):
                for found in [one for one in self.all(xpath) if one.is_displayed()][:1]:
                    found.click()
                    return True
            return False

        wait_for(click, f"{label!r} to be there")

    def field(self, label: str) -> Any:
        named = f"//label[normalize-space(text()[1])='{label}' or normalize-space()='{label}']/@for"
        # A panel may have the same label, on the page that is just being left.
        xpath = f"(//input | //select | //textarea)[@id={named} or @aria-label='{label}']"
        return wait_for(lambda: self.all(xpath), f"the field {label!r}")[0]

    def barriers(self) -> list[str]:
        """What axe-core finds in the page as it is now, by WCAG 2.1 at level AA."""
        self.script((ROOT / "web/node_modules/axe-core/axe.min.js").read_text())
        check = """const options = {runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], preload: false};
            axe.run(options).then(result => arguments[0](result.violations))"""
        found = self.driver.execute_async_script(check)
        return [f"{one['id']}: {node['html']}: {node['failureSummary']}" for one in found for node in one["nodes"]]

    def type(self, *keys: str) -> None:
        """Wherever the keyboard's focus is."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def complaints(self) -> list[str]:
        """What scripts and the content security policy have logged."""
        messages = [
            line["message"]
            for line in self.driver.get_log("browser")
            if line["source"] not in ("network", "recommendation")
        ]
        return [message for message in messages if not message.startswith("chrome")]


def sign_in(browser: Browser, server: Drover) -> str:
    """Gives the link that it has used."""
    link = server.run("console").stdout.strip()
    browser.driver.get(link)
    browser.wait_for_text("Sign out")
    return link


@contextlib.contextmanager
def browser_on(host: Host) -> Iterator[Browser]:
    driver = ["chromedriver", "--port=9515"]
    with serving(host.inside, 9515, driver), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(host, profile)
        try:
            yield browser
        finally:
            browser.driver.quit()
