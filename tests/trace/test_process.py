"""The trace is whole whatever the process does: threads, children, plugins, and any way to end."""

import collections
import os
import signal
import time

import support
import traces
import tracing
from tracing import ALL_CALLS, native_only, posix_only

NUMBERED = "cuDeviceGetName"
SANITIZED = support.GIVEN["sanitize"] != "none"
# A sanitizer's locks and its list of threads do not survive a fork beside the timeline's writer.
FORKING = [mode for mode in ALL_CALLS if mode != "timeline" or not SANITIZED]


def counts(mode, text):
    return collections.Counter(traces.symbols(mode, text))


def numbered_by_process(mode, text):
    if mode == "summary":
        found = [one.process for one in traces.summaries(text) for _ in range(one.counts.get(NUMBERED, 0))]
    elif mode == "timeline":
        found = [event["pid"] for event in traces.slices(text) if event["name"] == NUMBERED]
    else:
        found = [line.process for line in traces.lines(text) if line.symbol == NUMBERED]
    return collections.Counter(found)


class Process(tracing.Case):
    driver = "stand_in"


class Endings(Process):
    def crash(self, mode, *steps):
        """The program must end as it does untraced."""
        done = self.attempt(mode, *steps)
        if steps not in self.statuses:
            self.statuses[steps] = self.attempt(None, *steps).status
        self.assertNotEqual(done.status, 0)
        self.assertEqual(done.status, self.statuses[steps], f"{mode} {steps}: {done.err}")
        return done

    def setUp(self):
        super().setUp()
        self.statuses = {}

    def test_the_last_calls_before_a_crash_are_there(self):
        for ending in ("abort", "fault"):
            for mode in ("calls", "timeline"):
                done = self.crash(mode, "eight-threads=5", "calls=100", ending)
                self.assertEqual(counts(mode, done.trace), {NUMBERED: 140}, (mode, ending))

    def test_a_crash_inside_a_call_names_it(self):
        cause = "." if tracing.WINDOWS else "^SIGSEGV$"
        for mode, before in [("calls", 2), ("errors", 0)]:
            *earlier, last = self.crash(mode, "calls=2", "fault-in-call").lines()
            self.assertEqual((len(earlier), last.symbol), (before, "cuCtxGetCurrent"))
            self.assertRegex(last.arguments, "^pctx=0x[0-9a-f]+$")
            self.assertRegex(last.result, cause)
        self.assertEqual(counts("timeline", self.crash("timeline", "calls=2", "fault-in-call").trace)[NUMBERED], 2)
        self.crash("summary", "calls=2", "fault-in-call")

    @posix_only
    def test_the_apps_own_handler_still_gets_the_fault(self):
        for mode in ("calls", "timeline"):
            for fault in ("fault", "fault-in-call"):
                done = self.attempt(mode, "handler=ends", "calls=3", fault)
                self.assertEqual((done.status, counts(mode, done.trace)[NUMBERED]), (42, 3), (mode, fault))
            self.assertEqual(self.attempt(mode, "calls=3", "handler=ends", "fault").status, 42)

    @posix_only
    def test_a_fault_that_the_app_mends_ends_nothing(self):
        for mode in ALL_CALLS:
            done = self.trace(mode, "handler=mends", "calls=3", "fault", "calls=4", "fault-in-call", "calls=5")
            self.assertIn("cuCtxGetCurrent 0 ", done.out)
            self.assertEqual(counts(mode, done.trace)[NUMBERED], 12, mode)
            if mode == "summary":
                self.assertEqual(done.summary.rows["cuCtxGetCurrent"][:2], (1, 0))

    def test_other_threads_still_call_as_it_ends(self):
        for mode in ALL_CALLS:
            done = self.trace(mode, "busy-threads", "calls=3")
            self.assertEqual(counts(mode, done.trace)[NUMBERED], 3, mode)
        done = self.crash("timeline", "busy-threads", "calls=3", "abort")
        self.assertEqual(counts("timeline", done.trace)[NUMBERED], 3)

    @posix_only
    def test_a_killed_program_leaves_a_whole_file(self):
        for mode in ("calls", "timeline"):
            self.file.unlink(missing_ok=True)
            process = self.start(mode, "handler=mends", "calls=20", "fault", "calls=30", "await-input")
            self.assertEqual(process.stdout.readline(), "waiting\n")
            deadline = time.monotonic() + 20
            while mode == "timeline" and tracing.read(self.file).count(NUMBERED) < 50 and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()
            done = self.finish(process)
            self.assertEqual((done.status, counts(mode, done.trace)), (-signal.SIGKILL, {NUMBERED: 50}))

    @posix_only
    @native_only
    def test_a_process_ends_with_its_last_thread(self):
        if SANITIZED:
            self.skipTest("a sanitizer has threads of its own")
        for mode in ALL_CALLS:
            self.assertEqual(counts(mode, self.trace(mode, "calls=3", "end-main-thread").trace), {NUMBERED: 3}, mode)

    @posix_only
    @native_only
    def test_an_exit_from_a_signal_handler_that_interrupts_the_trace(self):
        if SANITIZED:
            self.skipTest("a sanitizer objects to such a handler")
        for microseconds in range(200, 1000, 50):
            done = self.trace("summary", f"exit-on-signal={microseconds}")
            self.assertGreaterEqual(done.summary.counts["cuMemFree_v2"], 1000)
        for mode in ("calls", "timeline"):
            self.assertGreaterEqual(counts(mode, self.trace(mode, "exit-on-signal=500").trace)["cuMemFree_v2"], 1000)

    def test_calls_in_destructors_count(self):
        for mode in ALL_CALLS:
            done = self.trace(mode, "destructors")
            self.assertEqual(counts(mode, done.trace), {NUMBERED: 3, "cuMemAlloc_v2": 4, "cuMemFree_v2": 4}, mode)
            if mode == "summary":
                self.assertEqual(done.summary.never_freed, (0, 0))


class Sharing(Process):
    def test_many_short_threads(self):
        threads = 40 if support.EMULATOR else 400
        for mode in ALL_CALLS:
            done = self.trace(mode, f"short-threads={threads}")
            self.assertEqual(counts(mode, done.trace), {NUMBERED: 2 * threads}, mode)
            if mode == "timeline" and not tracing.WINDOWS:
                self.assertEqual(len({event["tid"] for event in traces.slices(done.trace)}), threads)

    def test_a_long_burst_is_all_in_the_timeline(self):
        self.assertEqual(counts("timeline", self.trace("timeline", "calls=40000").trace), {NUMBERED: 40000})

    @posix_only
    def test_a_child_has_its_own_number_and_repeats_nothing(self):
        for mode in FORKING:
            done = self.trace(mode, "ids", "allocations=2", "calls=10", "fork=exit", "calls=20")
            parent, child = done.notes["process"], done.notes["child"]
            self.assertEqual(numbered_by_process(mode, done.trace), {parent: 30, child: 3}, mode)
            if mode == "calls":
                self.assertEqual({line.thread for line in done.lines() if line.process == child}, {child})
            elif mode == "summary":
                never_freed = {one.process: one.never_freed for one in traces.summaries(done.trace)}
                self.assertEqual(never_freed, {parent: (3, 2), child: (0, 0)})

    @posix_only
    def test_a_child_that_skips_the_exit_handlers(self):
        for mode in FORKING:
            done = self.trace(mode, "ids", "calls=10", "fork=_exit", "calls=20")
            found = numbered_by_process(mode, done.trace)
            self.assertEqual(found.pop(done.notes["process"]), 30, mode)
            self.assertIn(found.pop(done.notes["child"], 0), [3] if mode == "calls" else range(4))
            self.assertEqual(found, {})

    @native_only
    def test_forks_while_other_threads_call(self):
        if SANITIZED:
            self.skipTest("a sanitizer's own locks do not survive such a fork")
        for mode in ALL_CALLS:
            done = self.trace(mode, "busy-threads", *["fork=exit"] * 10)
            self.assertEqual(list(numbered_by_process(mode, done.trace).values()), [3] * 10, mode)

    def plugins(self):
        plugin = support.given("plugin")
        return ["load=" + str(self.write(name + plugin.suffix, plugin)) for name in ("one", "two")]

    def test_two_processes_of_two_plugins_share_a_file(self):
        steps = [*self.plugins(), "calls=7", "plugins-work=300"]
        expected = {NUMBERED: 14, "cuCtxGetCurrent": 1200, "cuMemAlloc_v2": 4, "cuMemFree_v2": 4}
        for mode in ALL_CALLS:
            self.file.unlink(missing_ok=True)
            for process in [self.start(mode, *steps) for _ in range(2)]:
                done = self.finish(process)
                self.assertEqual((done.status, done.err), (0, ""))
            self.assertEqual(counts(mode, done.trace), expected, mode)
            if mode == "summary":
                names = [one.binary.replace("\\", "/").split("/")[-1] for one in traces.summaries(done.trace)]
                stems = sorted(name.split(".")[0] for name in names)
                self.assertEqual(stems, sorted(["one", "two", "trace-scenario"] * 2))

    def test_a_plugin_that_is_unloaded(self):
        steps = [*self.plugins(), "plugins-work=5", "unload", "unload", "rest=25", "short-threads=4"]
        expected = {NUMBERED: 8, "cuCtxGetCurrent": 10, "cuMemAlloc_v2": 2, "cuMemFree_v2": 2}
        for mode in ALL_CALLS:
            self.assertEqual(counts(mode, self.trace(mode, *steps).trace), expected, mode)

    @posix_only
    def test_a_plugin_whose_first_call_is_in_its_destructor(self):
        steps = ["handler=mends", self.plugins()[0], "unload", "rest=25", "fault", "fork=exit", "calls=2"]
        for mode in ALL_CALLS:
            # An unloaded plugin leaves the loader's records behind.
            done = self.trace(mode, *steps, ASAN_OPTIONS=os.environ["ASAN_OPTIONS"] + ":detect_leaks=0")
            self.assertEqual(counts(mode, done.trace), {NUMBERED: 5, "cuMemFree_v2": 1}, mode)

    def test_a_crash_keeps_every_plugins_calls(self):
        done = self.attempt("timeline", *self.plugins(), "calls=7", "plugins-work=5", "abort")
        self.assertNotEqual(done.status, 0)
        found = counts("timeline", done.trace)
        # There, abort runs the destructors of DLLs.
        if tracing.WINDOWS:
            del found["cuMemFree_v2"]
        self.assertEqual(found, {NUMBERED: 7, "cuCtxGetCurrent": 10, "cuMemAlloc_v2": 2})

    @posix_only
    def test_an_app_that_closes_all_descriptors_and_moves(self):
        (self.folder / "elsewhere").mkdir()
        for mode in ALL_CALLS:
            steps = ["calls=3", "change-folder=elsewhere", "close-all=own", "calls=4"]
            done = self.trace(mode, *steps, CUSHIM_TRACE_FILE=self.file.name)
            self.assertEqual(counts(mode, done.trace), {NUMBERED: 7}, mode)
            self.assertEqual({path.name: path.read_bytes() for path in self.folder.glob("elsewhere/*")}, {"own": b""})


if __name__ == "__main__":
    support.main()
