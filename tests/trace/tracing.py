"""Runs the scenario program with a trace."""

import os
import re
import resource
import subprocess
import unittest
from typing import NamedTuple

import support
import traces

SCENARIO = support.given("scenario")
CUDA_VERSION = int(support.GIVEN["cuda_version"])
WINDOWS = SCENARIO.suffix == ".exe"
ALL_CALLS = ("calls", "summary", "timeline")
posix_only = unittest.skipIf(WINDOWS, "Windows has no such thing")
native_only = unittest.skipIf(support.EMULATOR, "the emulator is in the way")

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
# A sanitizer's own report of a signal would change how the program ends.
for options in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
    os.environ[options] = os.environ.get(options, "") + ":handle_segv=0:atexit_sleep_ms=0:die_after_fork=0"


class Run(NamedTuple):
    status: int
    out: str
    err: str
    trace: str

    @property
    def notes(self):
        return {name: int(number) for name, number in re.findall(r"^(\w+)=(\d+)$", self.out, re.MULTILINE)}

    @property
    def results(self):
        """What the program printed, without the numbers that differ between runs."""
        return re.sub(r"(?m)^\w+=\d+\n", "", self.out)

    def lines(self, *symbols):
        return [line for line in traces.lines(self.trace) if not symbols or line.symbol in symbols]

    @property
    def summary(self):
        (only,) = traces.summaries(self.trace)
        return only


def read(path):
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


class Case(support.Case):
    driver = "fake"
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.file = self.folder / "trace"

    def environment(self, **variables):
        return support.clean_environment(**{"CUSHIM_CUDA_LIBRARY": support.given(self.driver), **variables})

    def start(self, mode, *steps, program=SCENARIO, popen=None, **variables):
        """A mode or variable that is None is unset."""
        variables = {"CUSHIM_TRACE": mode, "CUSHIM_TRACE_FILE": self.file, **variables}
        environment = self.environment(**{name: value for name, value in variables.items() if value is not None})
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **(popen or {})}
        command = support.emulated(program, *steps)
        process = subprocess.Popen(
            command, env=environment, cwd=self.folder, encoding="utf-8", errors="surrogateescape", **options
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        out, err = process.communicate(timeout=60)
        return Run(process.returncode, out, err, read(self.file))

    def attempt(self, mode, *steps, **options):
        """With a new file."""
        self.file.unlink(missing_ok=True)
        return self.finish(self.start(mode, *steps, **options))

    def trace(self, mode, *steps, **options):
        """The program must succeed in silence."""
        done = self.attempt(mode, *steps, **options)
        self.assertEqual((done.status, done.err), (0, ""), f"{mode} {steps}:\n{done.out}{done.trace[-3000:]}")
        return done

    def assert_lines(self, done, *expected):
        """The trace has each of these calls, in this order. A * stands for anything, and <note> for that number."""
        rest = iter(done.lines())
        for call in expected:
            text = re.sub(r"<(\w+)>", lambda note: hex(done.notes[note[1]]), call)
            pattern = re.compile(".*".join(map(re.escape, text.split("*"))))
            self.assertTrue(any(pattern.fullmatch(str(line)) for line in rest), f"no {text} in\n{done.trace}")
