"""A private X server, for driving the real window with real key presses."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.sound import wait_for


class Display:
    def __init__(self, number):
        self.environment = {"DISPLAY": f":{number}", "QT_QPA_PLATFORM": "xcb"}

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        environment = {**os.environ, **self.environment}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60).stdout

    def focus(self, title):
        """Wait for the window. There is no window manager to give it the keyboard."""
        found = wait_for(lambda: self.xdotool("search", "--onlyvisible", "--name", f"^{title}$").split())
        self.xdotool("windowfocus", "--sync", found[0])


@contextmanager
def virtual_display(size="1280x800"):
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        pytest.skip("needs xvfb and xdotool")
    # Xvfb picks a free number, and prints it once it is ready.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield Display(int(server.stdout.readline()))
        finally:
            server.terminate()
