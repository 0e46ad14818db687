import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from .processes import POLLER, Process, wait_until

# Chromium would otherwise try to reach its maker's servers.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def executable(*preferred):
    path = next(filter(None, map(shutil.which, [*preferred, "chromium", "chromium-browser"])), None)
    assert path, "Chromium is not on PATH."
    return path


def launch(playwright):
    """Launch the headless shell, which has Chromium's engine but no window to draw per page."""
    path = executable("chromium-headless-shell")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


@contextlib.contextmanager
def ordinary_tab(playwright, *arguments):
    """Open a tab without Playwright's launch options, which switch off storage partitioning."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [executable(), "--headless", "--remote-debugging-port=0", *QUIET, *arguments]
        command += [f"--user-data-dir={profile}", "--window-size=1280,900", "about:blank"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        with Process(command, stdout=subprocess.DEVNULL):
            announcement = Path(profile, "DevToolsActivePort")
            [port, _] = wait_until(
                lambda: announcement.exists() and announcement.read_text().split()
            )
            tab = Tab(playwright, f"http://127.0.0.1:{port}")
            yield tab
            tab.browser.close()


class Tab:
    def __init__(self, playwright, address):
        self.playwright, self.address = playwright, address
        self.attach()

    def attach(self):
        self.browser = self.playwright.chromium.connect_over_cdp(self.address)
        [self.page] = self.browser.contexts[0].pages

    def hide_for(self, duration_s):
        """Really switch to another tab. Playwright keeps a page visible, so it has to let go."""
        self.browser.close()
        other = POLLER.put(f"{self.address}/json/new").json()["id"]
        time.sleep(duration_s)
        POLLER.get(f"{self.address}/json/close/{other}")
        wait_until(lambda: other not in POLLER.get(f"{self.address}/json/list").text)
        self.attach()
