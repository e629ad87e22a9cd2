"""Chromium and Firefox behind one small interface, with real mouse and keyboard input."""

import base64
import json
import os
import shutil
import socket
import subprocess
import time

import pytest

PATIENCE = 60  # seconds
PAPER = 8.27, 11.69  # A4, in inches


def program(*names):
    missing = pytest.fail if os.environ.get("RELSTORE_REQUIRE_BROWSER") == "1" else pytest.skip
    return next(filter(None, map(shutil.which, names)), None) or missing(f"{names[0]} is not on PATH")


def until(found, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := found()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.03)
    return value


class Browser:
    """Subclasses give visit, back, resize, run, mouse, wheel, press, pdf, saved_file and close."""

    def open(self, file, state="", width=1280):
        self.visit("about:blank")
        self.resize(width)
        self.visit(f"{file.as_uri()}#{state}")
        self.settle()

    def settle(self):
        until(lambda: self.run("document.body.ariaBusy === 'false'"), "the charts")
        self.run("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def each(self, selector, expression="each.textContent"):
        """Of the elements that can be seen."""
        found = (
            f"[...document.querySelectorAll({json.dumps(selector)})].filter((each) => each.checkVisibility())"
        )
        return self.run(f"{found}.map((each) => {expression})")

    def box(self, selector):
        """Left, top, width and height of the first such element, after scrolling to it."""
        found = (
            f"[...document.querySelectorAll({json.dumps(selector)})].find((each) => each.checkVisibility())"
        )
        self.run(f"{found}.scrollIntoView({{block: 'center'}})")
        return self.run(
            f"(({{x, y, width, height}}) => [x, y, width, height])({found}.getBoundingClientRect())"
        )

    def click(self, selector):
        left, top, width, height = self.box(selector)
        self.mouse([(left + width / 2, top + height / 2)], down=True)
        self.settle()

    def type(self, *keys):
        self.press(keys)
        self.settle()


class Chromium(Browser):
    def __init__(self, folder):
        executable = program("chromium", "chromium-browser", "google-chrome")
        from playwright.sync_api import sync_playwright

        self.driver, self.trouble = sync_playwright().start(), []
        self.browser = self.driver.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        self.page = self.browser.new_context(offline=True).new_page()
        self.page.on("console", lambda message: self.trouble.append(message.text))
        self.page.on("pageerror", self.trouble.append)
        self.page.on(
            "request",
            lambda request: request.url.startswith(("file:", "blob:")) or self.trouble.append(request.url),
        )

    def visit(self, address):
        self.page.goto(address)

    def back(self):
        self.page.go_back()

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 900})

    def run(self, expression):
        return self.page.evaluate(expression)

    def mouse(self, path, down=False):
        self.page.mouse.move(*path[0])
        if down:
            self.page.mouse.down()
            for spot in path[1:]:
                self.page.mouse.move(*spot)
            self.page.mouse.up()

    def wheel(self, spot, pixels):
        self.page.mouse.move(*spot)
        self.page.mouse.wheel(0, pixels)

    def press(self, keys):
        for key in keys:
            self.page.keyboard.press(key)

    def pdf(self, landscape):
        return self.page.pdf(
            format="A4", landscape=landscape, margin=dict.fromkeys(("left", "right", "top", "bottom"), "1cm")
        )

    def saved_file(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()

    def close(self):
        self.browser.close()
        self.driver.stop()


class Firefox(Browser):
    """Through Marionette, Firefox's own protocol, since Playwright drives only a patched build."""

    KEYS = {
        "Enter": "\ue007",
        "Escape": "\ue00c",
        "Tab": "\ue004",
        "ArrowRight": "\ue014",
        "ArrowDown": "\ue015",
    }

    def __init__(self, folder):
        executable, self.downloads, self.trouble = program("firefox-esr", "firefox"), folder / "downloads", []
        self.downloads.mkdir()
        preferences = {
            "marionette.port": 0,  # any that is free
            "network.dns.disabled": True,  # so that the browser calls nobody
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
            "browser.download.viewableInternally.enabledTypes": "",
        }
        (folder / "user.js").write_text(
            "".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in preferences.items())
        )
        command = [executable, "--headless", "--marionette", "--no-remote", "--profile", folder]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}, **quiet)
        port = folder / "MarionetteActivePort"
        number = int(until(lambda: port.exists() and port.read_text(), "Firefox"))
        self.socket = socket.create_connection(("127.0.0.1", number), PATIENCE)
        self.stream = self.socket.makefile("rb")
        self._read()
        self._send("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1).strip(b":"), b""))
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, answer = self._read()
        assert error is None, error
        return answer.get("value")

    def _act(self, kind, steps):
        self._send("PerformActions", actions=[{"type": kind, "id": kind, "actions": steps}])

    def visit(self, address):
        self._send("Navigate", url=address)

    def back(self):
        self._send("Back")

    def resize(self, width):
        self._send("SetWindowRect", width=width, height=1000)

    def run(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])

    def mouse(self, path, down=False):
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in path)
        pressed = [{"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
        self._act("pointer", [first, *(pressed if down else [])])

    def wheel(self, spot, pixels):
        self._act(
            "wheel",
            [{"type": "scroll", "x": round(spot[0]), "y": round(spot[1]), "deltaX": 0, "deltaY": pixels}],
        )

    def press(self, keys):
        self._act(
            "key",
            [{"type": way, "value": self.KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp")],
        )

    def pdf(self, landscape):
        page = {"width": PAPER[0] * 2.54, "height": PAPER[1] * 2.54}
        orientation = "landscape" if landscape else "portrait"
        return base64.b64decode(self._send("Print", page=page, orientation=orientation, shrinkToFit=False))

    def saved_file(self, selector):
        self.click(selector)

        def finished():
            files = list(self.downloads.iterdir())
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files[0]

        file = until(finished, "the download")
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def close(self):
        self.stream.close()
        self.socket.close()
        self.process.terminate()
        self.process.wait()
