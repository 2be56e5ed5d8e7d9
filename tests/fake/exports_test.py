"""The fake's symbols, against those of NVIDIA's own stubs."""

import re
from pathlib import Path

import support

# These are exported only where their graphics headers are present.
OPTIONAL = re.compile("EGL|Egl|VDPAU")


class Exports(support.Case):
    def symbols(self, library: Path) -> set[str]:
        return {line.split()[-1] for line in self.succeed("nm", "-D", "--defined-only", library).splitlines()}

    def test_only_driver_functions_are_exported(self) -> None:
        symbols = self.symbols(support.given("fake"))
        self.assertEqual([name for name in symbols if not re.match("cu[A-Z]", name)], [])
        self.assertLessEqual(self.symbols(support.given("old_fake")), symbols)

    def test_the_old_build_exports_what_cuda_12_0_does(self) -> None:
        real = {name for name in self.symbols(self.part("stub-12.0/libcuda.so.1")) if re.match("cu[A-Z]", name)}
        fake = self.symbols(support.given("old_fake"))
        self.assertEqual({name for name in real ^ fake if not OPTIONAL.search(name)}, set())


if __name__ == "__main__":
    support.main()
