"""Headless Chromium on pages that are files. It can resolve no host name."""

import json
import shutil
from pathlib import Path

import pytest
from harness import unavailable

webdriver = pytest.importorskip("selenium.webdriver")

SWITCHES = [
    "--headless=new",
    "--no-sandbox",  # containers give the sandbox nothing to work with
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-smooth-scrolling",
    # These spare CPU time: one process for all pages, and none of the browser's own.
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
    "--disable-features=BackForwardCache,ProactivelySwapBrowsingInstance,RenderDocument,"
    "SpareRendererForSitePerProcess,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "InitialWebUI,Translate,OptimizationHints,MediaRouter",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self):
        binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not binary or not driver:
            unavailable("chromium and chromedriver are not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = binary
        for switch in SWITCHES:
            options.add_argument(switch)
        options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(
            service=webdriver.chrome.service.Service(driver), options=options
        )
        self.opened = set()
        self.resize(1280)

    def resize(self, width, height=640):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, path):
        """Returns once the page has been drawn."""
        self.opened.add(Path(path).resolve().as_uri())
        self.driver.get(Path(path).resolve().as_uri())
        self.settle()

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def each(self, selector, expression):
        """The JavaScript expression, of `e`, for each element that the selector finds."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.script(script, selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def find(self, selector, text=""):
        """The first element of the selector whose text starts with `text`."""
        found = self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((e) => e.textContent.startsWith(arguments[1]))",
            selector,
            text,
        )
        assert found, (selector, text, self.texts(selector))
        return found

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def focus(self, selector):
        self.script("document.querySelector(arguments[0]).focus()", selector)

    def press(self, *keys):
        """Types into what has the focus. A word in capitals, such as DOWN, is that key."""
        names = webdriver.common.keys.Keys
        typed = [getattr(names, key) if key.isupper() else key for key in keys]
        webdriver.ActionChains(self.driver).send_keys(*typed).perform()

    def search(self, text):
        """As if pasted into the search box."""
        self.press("/")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def hover(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        self.settle()
        webdriver.ActionChains(self.driver, duration=0).move_to_element(element).perform()

    def table(self, name):
        """The rows in view of the table with that name, each as {title: text}."""
        rows = f'.grid[aria-label="{name}"] [role=row]'
        titles, *cells = self.each(rows, "[...e.children].map((cell) => cell.textContent)")
        return [dict(zip(titles, row, strict=True)) for row in cells]

    def column(self, name, title):
        return [row[title] for row in self.table(name)]

    def pairs(self, selector):
        """The terms of the description lists beneath the selector, with their first values."""
        return dict(self.each(f"{selector} dt", "[e.textContent, e.nextSibling.textContent]"))

    def complaints(self):
        """Since the last call: the console's messages, and requests for anything but the pages."""
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        requests = {
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"].startswith("file:")
        }
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return messages + sorted(requests - self.opened - {"data:,"})
