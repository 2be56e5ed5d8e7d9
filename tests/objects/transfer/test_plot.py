"""The plot of the copy-rate benchmark's output."""

import sys
from xml.etree import ElementTree

import support

OUTPUT = """\
Copy up, 1 B, 2 threads (us, median of 101)
  driver                                            6.543   1.000x
  cushim                                            6.779   1.036x  target 1.05x: met
  driver, pinned memory                             6.533   0.998x
Copy up, 1 GiB, 2 threads (us, median of 3)
  driver                                        2.147e+05   1.000x
  cushim                                        4.295e+04   0.200x  target 1.05x: met
  driver, pinned memory                         2.148e+04   0.100x
  in GB/s: 5.0, 25.0, 50.0
Other CPUs busy, copy up, 1 GiB, 2 threads (us, median of 3)
  driver                                                1   1.000x
  cushim                                                1   1.000x  target 1.05x: met
  driver, pinned memory                                 1   1.000x
"""


class Plot(support.Case):
    def test_lines_end_at_heights_in_proportion_to_their_rates(self):
        svg = ElementTree.fromstring(self.succeed(sys.executable, support.given("PLOT"), self.write("out", OUTPUT)))
        lines = [part.attrib["points"].split() for part in svg if "stroke-width" in part.attrib][:3]
        heights = [float(line[0].split(",")[1]) - float(line[-1].split(",")[1]) for line in lines]
        self.assertEqual([round(50 * height / heights[0]) for height in heights], [50, 25, 5])
        self.assertIn("cushim, 2 CPUs", list(svg.itertext()))

    def test_input_without_figures_is_refused(self):
        for path, reason in ((self.write("out", "no GPU\n"), "no figures"), (self.folder / "absent", "absent")):
            done = support.run(sys.executable, support.given("PLOT"), path)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(reason, done.stderr)


if __name__ == "__main__":
    support.main()
