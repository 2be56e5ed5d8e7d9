"""Bad pointers are not followed, and names stay text."""

import re

import support
import traces
import tracing

NAMES = [
    b'quote" back\\slash\\',
    b"two\nlines\r\t\x7f",
    b"\x1b[2J\x1b]0;t\x07",
    "C1 \x9b31m\x85".encode(),
    "\u202eab\u2066\u200f".encode(),
    "\u2028\u061c\u2029".encode(),
    b"\xff\xc0\x80\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82",
    b'"},{"a":1}]',
    b"%s%n{0}{}) = X <1 ns> # \\x41",
    "größe_核😀😀".encode(),
    b"x" * 255 + "核".encode() * 100,
    b"\x01" * 100_000,
]


class Pointers(tracing.Case):
    def test_bad_pointers_of_calls_that_fail(self):
        for variables in ({"CUSHIM_FAKE_FAIL": "*@1+=1"}, {"CUSHIM_CUDA_LIBRARY": self.folder / "absent.so"}):
            untraced = self.trace(None, "bad-pointers", **variables)
            for mode in traces.MODES:
                with self.subTest(mode, **variables):
                    done = self.trace(mode, "bad-pointers", **variables)
                    self.assertEqual(done.results, untraced.results)
                    self.assertEqual(len(traces.symbols(mode, done.trace)), 5 * 8 + 2)
                    self.assertNotIn("=->", done.trace)

    def test_pointers_that_a_successful_call_did_not_use(self):
        stand_in = {"CUSHIM_CUDA_LIBRARY": support.given("stand_in")}
        untraced = self.trace(None, "unused-pointers", **stand_in)
        self.assertEqual(re.findall(r" (\d+) errno", untraced.out), ["0"] * 13)
        for mode in reversed(traces.MODES):
            done = self.trace(mode, "unused-pointers", **stand_in)
            self.assertEqual(done.results, untraced.results)
            self.assertEqual(len(traces.symbols(mode, done.trace)), 0 if mode == "errors" else 13)
        self.assert_lines(
            done,
            'cuDeviceGetName(name=->"stan"*, len=4, *',
            'cuModuleGetFunction(*name="last")*',
            "cuCtxGetStreamPriorityRange(leastPriority=NULL, greatestPriority=NULL)*",
        )


class Names(tracing.Case):
    driver = "stand_in"

    def named(self, mode):
        done = self.trace(mode, "names=" + self.write("names", b"\0".join(NAMES) + b"\0").name)
        self.assertEqual(done.out.count("cuModuleLoad 301 errno 2\n"), len(NAMES))
        return done

    def test_in_lines(self):
        for mode, each in [("calls", 5), ("errors", 2)]:
            lines = self.named(mode).lines()
            self.assertEqual(len(lines), each * len(NAMES))
            for number, line in enumerate(lines):
                name = NAMES[number // each]
                (string,) = re.findall(traces.STRING, line.arguments)
                shown = traces.unquoted(string)
                if len(name) <= 256:
                    self.assertEqual(shown, name, line)
                else:
                    self.assertIn("...", line.arguments)
                    most = 512 if line.symbol == "cuLaunchKernel" else 256
                    self.assertEqual(shown.removesuffix(b"..."), name[:most])
            self.assertIn('"größe_核😀😀"', lines[each * 9].arguments)

    def test_in_the_summary(self):
        self.assertEqual(self.named("summary").summary.rows["cuLaunchKernel"][:2], (2 * len(NAMES), len(NAMES)))

    def test_in_the_timeline(self):
        text = self.named("timeline").trace
        found = traces.slices(text)
        self.assertEqual(len(found), 5 * len(NAMES))
        kernels = [traces.details(event)[0] for event in found[1::5]]
        self.assertEqual(len(set(kernels)), len(NAMES))
        self.assertEqual([kernels[0], kernels[7], kernels[9]], [NAMES[index].decode() for index in (0, 7, 9)])
        # MinGW keeps a thread's name to itself.
        if not tracing.WINDOWS:
            named = [event for event in traces.events(text) if event.get("name") == "thread_name"]
            threads = {event["tid"]: event["args"]["name"] for event in named}
            self.assertEqual(threads[found[5 * 7]["tid"]], NAMES[7].decode())
            self.assertTrue(threads[found[5 * 9]["tid"]].startswith("größe_核😀"), threads)

    @tracing.native_only
    def test_of_the_program_and_of_a_missing_driver(self):
        name = 'a\n"\x1b[2J\u202e\udcff'
        program = self.write(name, tracing.SCENARIO)
        program.chmod(0o700)
        for mode in traces.MODES:
            done = self.trace(mode, "start", program=program, CUSHIM_CUDA_LIBRARY=self.folder / f"{name}.so")
            self.assertEqual(len(traces.symbols(mode, done.trace)), 4)


if __name__ == "__main__":
    support.main()
