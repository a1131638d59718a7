import json
import subprocess
import sys

import pytest


class Command:
    """`tracesift capture`, as a user runs it."""

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "tracesift", "capture", "--interval", "0.5", *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def run(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            output, errors = process.communicate()
        return process.returncode, output, errors

    def report(self, *arguments):
        status, output, errors = self.run(*arguments, "--format", "json")
        if "not allowed to read" in errors:
            pytest.skip(f"this machine does not let one process read another: {errors}")
        assert status == 0, errors
        return json.loads(output)


@pytest.fixture
def capture():
    return Command()
