"""What each mode shows of a program's calls, and that the calls stay as they were."""

import collections
import datetime
import unittest
from typing import ClassVar

import any_driver
import support
import traces
import tracing
from tracing import CUDA_VERSION


class OnTheFake(any_driver.Tests, tracing.Case):
    has_log = CUDA_VERSION >= 12090
    busy: ClassVar = {"CUSHIM_FAKE_FAIL": "cuStreamQuery=600"}

    def test_every_mode_shows_the_calls_that_the_driver_got_and_changes_none(self):
        steps = ["start", "arguments", "kernels", "copies", "leaks", "texts"]

        def run(mode):
            record = self.folder / f"{mode}.record"
            done = self.trace(mode, *steps, CUSHIM_FAKE_TRACE=record)
            calls = [tuple(line.split()) for line in record.read_text().splitlines()]
            return done, [call for call in calls if not call[0].startswith("cuLogs")]

        untraced, calls = run(None)
        self.assertFalse(self.file.exists())
        # The loader asks for the version itself.
        made = [call for call in calls if call[0] != "cuDriverGetVersion"]
        failed = [symbol for symbol, result in made if result != "0"]
        self.assertEqual(failed, ["cuLaunchKernel", "cuMemcpyHtoD_v2", "cuMemAlloc_v2"])
        for mode in traces.MODES:
            with self.subTest(mode):
                done, traced_calls = run(mode)
                self.assertEqual(done.results, untraced.results)
                self.assertEqual(traced_calls, calls)
                expected = failed if mode == "errors" else [symbol for symbol, _ in made]
                if mode == "summary":
                    self.assertEqual(done.summary.counts, collections.Counter(expected))
                    failures = {symbol: row.failures for symbol, row in done.summary.rows.items() if row.failures}
                    self.assertEqual(failures, collections.Counter(failed))
                else:
                    self.assertEqual(traces.symbols(mode, done.trace), expected)

    def test_with_no_driver_each_line_says_so(self):
        absent = {"CUSHIM_CUDA_LIBRARY": self.folder / "absent.so"}
        untraced = self.trace(None, "start", "texts", **absent)
        for mode in traces.MODES:
            done = self.trace(mode, "start", "texts", **absent)
            self.assertEqual(done.results, untraced.results)
            self.assertEqual(len(traces.symbols(mode, done.trace)), 4 if mode == "errors" else 6, done.trace)
            for line in done.lines()[:4] if mode in ("calls", "errors") else []:
                self.assertEqual(line.result, "CUDA_ERROR_NO_DEVICE")
                self.assertIn("the CUDA driver is not loaded", line.cause)
            if mode == "errors":
                self.assertIn("absent.so", done.lines()[0].cause)

    @unittest.skipIf(CUDA_VERSION < 12040, "these headers have nothing that the old driver lacks")
    def test_a_function_that_the_driver_lacks(self):
        old = support.given("old_fake")
        done = self.trace("errors", "start", "newer-function", "newer-function", "kernels", CUSHIM_CUDA_LIBRARY=old)
        *missing, launch = done.lines()
        self.assertEqual([line.result for line in missing], ["CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"] * 2)
        for line in missing:
            self.assertIn("does not have the function", line.cause)
        # This driver can neither tell a kernel's name nor give a log.
        self.assertIn('"empty"', launch.arguments)
        self.assertIsNone(launch.cause)

    def test_error_texts_with_and_without_a_driver(self):
        for driver in (support.given("fake"), self.folder / "absent.so"):
            done = self.trace("calls", "texts", CUSHIM_CUDA_LIBRARY=driver)
            text = done.out.split("text: ")[1].strip()
            self.assertEqual(
                [str(line) for line in done.lines()],
                [
                    'cuGetErrorName(error=CUDA_ERROR_OUT_OF_MEMORY, pStr=->"CUDA_ERROR_OUT_OF_MEMORY") = CUDA_SUCCESS',
                    f'cuGetErrorString(error=CUDA_ERROR_OUT_OF_MEMORY, pStr=->"{text}") = CUDA_SUCCESS',
                ],
            )

    def test_memory_whose_free_failed_is_never_freed(self):
        done = self.trace("summary", "start", "arguments", CUSHIM_FAKE_FAIL="cuMemFree=1")
        self.assertEqual(done.summary.largest, [(4096, done.notes["memory"], "cuMemAlloc_v2")])


class OnTheStandIn(tracing.Case):
    driver = "stand_in"
    launches = any_driver.Tests.launches

    def test_a_handle_that_is_used_again_has_its_new_name(self):
        steps = ["library=one", "library=two"]
        names = ["one", "one", "two", "two"]
        if CUDA_VERSION >= 12040:
            steps += ["enumerated", "enumerated-library"]
            names += ["first", "second", "third"]
        lines = self.trace("calls", *steps).lines("cuLaunchKernel")
        self.assertEqual([line.arguments.split('"')[1:2] for line in lines], [[name] for name in names])
        self.assertEqual(self.launches(*steps), [{name} for name in names])

    def test_the_runtime_and_cublas(self):
        variables = {f"CUSHIM_{key}_LIBRARY": support.given("stand_in") for key in ("CUDART", "CUBLAS")}
        # The first call loads the driver, which tells where an address lies.
        any_driver.check_toolkit(self, "calls=1", "toolkit", **variables)

    def test_process_thread_and_time_of_day(self):
        before = datetime.datetime.now(datetime.timezone.utc)
        done = self.trace("calls", "ids", "calls=1", TZ="EAST-9")
        elapsed = datetime.datetime.now(datetime.timezone.utc) - before
        (line,) = done.lines()
        self.assertEqual((line.process, line.thread), (done.notes["process"], done.notes["thread"]))
        time = datetime.datetime.combine(before.date(), datetime.time.fromisoformat(line.time), before.tzinfo)
        self.assertLessEqual((time - before) % datetime.timedelta(days=1), elapsed)

        done = self.trace("timeline", "ids", "calls=1")
        (event,) = traces.slices(done.trace)
        self.assertEqual((event["pid"], event["tid"]), (done.notes["process"], done.notes["thread"]))

        done = self.trace("summary", "ids", "calls=1")
        self.assertEqual(done.summary.process, done.notes["process"])
        self.assertTrue(done.summary.binary.endswith(tracing.SCENARIO.name), done.summary.binary)

    def test_durations_are_in_the_units_that_they_name(self):
        """A sleep is never short, and no call outlasts its program."""
        steps = ["calls=1", "slow-call=1", "slow-call=10", "slow-call=30"]
        for mode in tracing.ALL_CALLS:
            start = datetime.datetime.now()
            done = self.trace(mode, *steps)
            elapsed = (datetime.datetime.now() - start).total_seconds()
            if mode == "summary":
                row = done.summary.rows["cuCtxSetLimit"]
                times, least = [row.median, row.longest, row.total], [0.0096, 0.03, 0.041]
                self.assertLess(row.longest, row.total)
            elif mode == "calls":
                times, least = [traces.seconds(line.duration) for line in done.lines()[1:]], [0.001, 0.01, 0.03]
            else:
                times, least = [event["dur"] / 1e6 for event in traces.slices(done.trace)[1:]], [0.001, 0.01, 0.03]
            self.assertEqual(len(times), 3)
            for time, floor in zip(times, least):
                self.assertTrue(0.98 * floor <= time <= elapsed, done.trace)

    def test_retained_memory_takes_one_more_release(self):
        for releases, left in [(1, (77, 1)), (2, (0, 0))]:
            self.assertEqual(self.trace("summary", f"retained={releases}").summary.never_freed, left)

    def test_the_twenty_largest_allocations_are_listed(self):
        summary = self.trace("summary", "allocations=3000").summary
        self.assertEqual(summary.never_freed, (3000 * 3001 // 2, 3000))
        self.assertEqual([size for size, _, _ in summary.largest], list(range(3000, 2980, -1)))


if __name__ == "__main__":
    support.main()
