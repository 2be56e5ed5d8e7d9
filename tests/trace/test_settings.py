"""The two variables, good and bad."""

import os
import pwd

import support
import traces
import tracing
from tracing import ALL_CALLS, native_only, posix_only

STEPS = ("library=k", "calls=200")
CALLS = 207


class Settings(tracing.Case):
    driver = "stand_in"

    def assert_one_complaint(self, done, *words):
        """The program's own results are those of a run without a trace."""
        if not hasattr(Settings, "untraced"):
            Settings.untraced = self.finish(self.start(None, *STEPS)).out
        self.assertEqual((done.status, done.out), (0, Settings.untraced), done.err)
        self.assertEqual(len(traces.whole_lines(done.err)), 1, done.err)
        for word in words:
            self.assertIn(word, done.err)

    def test_letter_case_spaces_and_quotes_do_not_matter(self):
        for mode, value in [("calls", "CALLS"), ("summary", " SumMary\t"), ("timeline", '"Timeline"')]:
            self.assertEqual(len(traces.symbols(mode, self.trace(value, *STEPS).trace)), CALLS, value)

    def test_off(self):
        for value in (None, "", "Off", "0"):
            self.trace(value, *STEPS)
            self.assertFalse(self.file.exists(), value)

    def test_a_program_that_makes_no_call_reads_neither_variable(self):
        for value in ("summary", "nonsense"):
            self.trace(value, "ids")
            self.assertFalse(self.file.exists(), value)

    def test_the_default_is_stderr(self):
        for mode, path in [("calls", None), ("summary", ""), ("timeline", None), ("calls", "-"), ("calls", "STDERR")]:
            done = self.attempt(mode, *STEPS, CUSHIM_TRACE_FILE=path)
            self.assertEqual((done.status, len(traces.symbols(mode, done.err))), (0, CALLS), mode)

    def test_a_file_is_added_to(self):
        for mode in ALL_CALLS:
            self.trace(mode, "calls=2")
            self.assertEqual(len(traces.symbols(mode, self.finish(self.start(mode, "calls=3")).trace)), 5, mode)

    def test_a_file_whose_name_is_not_ascii(self):
        self.file = self.folder / "spür 核.txt"
        self.assertEqual(len(self.trace("calls", "calls=2").lines()), 2)

    def test_a_bad_value(self):
        for value in ("cals", "calls,errors", "a\nb\x1b[2J\u202e", "x" * 10_000):
            shown = value[:12] if value.isprintable() else ""
            self.assert_one_complaint(self.attempt(value, *STEPS), "CUSHIM_TRACE", shown, *traces.MODES)
            self.assertFalse(self.file.exists())

    def test_a_file_that_cannot_be_opened(self):
        (self.folder / "folder").mkdir()
        for mode, name in zip(traces.MODES, ["absent/trace", "folder", "absent/a\nb\x1b[2J", "absent/trace"]):
            done = self.attempt(mode, *STEPS, CUSHIM_TRACE_FILE=self.folder / name)
            self.assert_one_complaint(done, "CUSHIM_TRACE_FILE", name.split("/")[0])

    def test_a_timeline_leaves_other_contents_alone(self):
        self.write(self.file.name, "someone's notes\n")
        done = self.finish(self.start("timeline", *STEPS))
        self.assert_one_complaint(done, str(self.file.name))
        self.assertEqual(done.trace, "someone's notes\n")

    @posix_only
    def test_a_full_disk(self):
        for mode in ALL_CALLS:
            self.assert_one_complaint(self.attempt(mode, *STEPS, CUSHIM_TRACE_FILE="/dev/full"), "No space left")

    @native_only
    def test_a_limit_on_the_size_of_files(self):
        for mode in ALL_CALLS:
            done = self.attempt(mode, "limit-files=300", *STEPS)
            self.assert_one_complaint(done, "File too large")
        # What did not fit has left the timeline whole.
        self.assertLess(len(traces.slices(done.trace or "[]\n")), CALLS)

    @posix_only
    def test_a_pipe_that_nobody_reads(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        self.assert_one_complaint(self.attempt("calls", *STEPS, CUSHIM_TRACE_FILE=pipe), "pipe")

    @posix_only
    def test_a_pipe_whose_reader_leaves(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        for mode in ALL_CALLS:
            reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            process = self.start(mode, "calls=1", "await-input", *STEPS, CUSHIM_TRACE_FILE=pipe)
            self.assertEqual(process.stdout.readline(), "waiting\n")
            os.close(reader)
            self.assert_one_complaint(self.finish(process), "Broken pipe")

    @posix_only
    def test_stderr_is_a_closed_pipe(self):
        for value in (*ALL_CALLS, "nonsense"):
            reader, writer = os.pipe()
            os.close(reader)
            done = self.attempt(value, *STEPS, popen={"stderr": writer}, CUSHIM_TRACE_FILE=None)
            os.close(writer)
            self.assertEqual((done.status, done.out.count(" 0 errno")), (0, 7), value)

    @native_only
    def test_a_set_uid_program_ignores_both(self):
        if os.geteuid() != 0 or support.GIVEN["sanitize"] != "none":
            self.skipTest("needs root, and a program without a sanitizer")
        program = self.write("program", tracing.SCENARIO)
        nobody = pwd.getpwnam("nobody").pw_uid
        os.chown(program, nobody, -1)
        os.chown(self.folder, nobody, -1)
        program.chmod(0o700)
        self.assertEqual(len(self.trace("calls", "calls=2", program=program).lines()), 2)
        program.chmod(0o4700)
        for value, path in [("calls", self.file), ("summary", None), ("nonsense", None)]:
            done = self.attempt(value, "effective-user", "calls=2", program=program, CUSHIM_TRACE_FILE=path)
            if done.notes["user"] != nobody:
                self.skipTest("set-uid has no effect here")
            self.assertEqual((done.status, done.err, self.file.exists()), (0, "", False))


if __name__ == "__main__":
    support.main()
