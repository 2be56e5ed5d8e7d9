"""The one install of cushim that the consumers share, and how they are built and judged."""

import functools
import os
import re
import shlex
import shutil
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import support

SOURCE = support.given("source")
INCLUDE_DIRS = support.GIVEN["include"].split(",")
INCLUDE = f"toolkit_include_dirs={support.GIVEN['include']}"
LIBRARIES = "nvrtc,cudart,cufft,nvml,nvcuvid,nvenc,nvjpeg,nvfatbin,cupti,cufile"
LINKERS = ("bfd", "gold", "lld")
SYSTEM_LIBRARIES = {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++", "libasan"}
SCRATCH = tempfile.TemporaryDirectory(prefix="cushim-")
INSTALLING = threading.Lock()

# It may name the Toolkit's stubs, which would stand in for a link name that cushim lacks.
os.environ.pop("LIBRARY_PATH", None)

needs_nvcc = unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")


@functools.cache
def install():
    """The prefix, or why there is none, so that a build which fails is tried once."""
    work, prefix = Path(SCRATCH.name) / "work", Path(SCRATCH.name) / "moved here"
    options = [f"-D{INCLUDE}", "-Dtests=false", "-Dexamples=false", f"-Dlibraries={LIBRARIES}"]
    options += ["--libdir=lib", "--buildtype=plain", "-Dunity=on", "-Dunity_size=60", f"--prefix={work}/prefix"]
    try:
        support.must("git", "clone", "-q", SOURCE, work / "clone")
        support.must("meson", "setup", work / "dist", work / "clone", *options, "-Dlibraries=cuda")
        support.must("meson", "dist", "-C", work / "dist", "--no-tests", "--formats=gztar")
        shutil.unpack_archive(next(work.glob("dist/meson-dist/*.tar.gz")), work / "unpacked")
        support.must("meson", "setup", work / "build", next(work.glob("unpacked/*")), *options)
        support.must("meson", "install", "-C", work / "build")
    except AssertionError as error:
        return error
    (work / "prefix").rename(prefix)
    shutil.rmtree(work)
    return prefix


def installed():
    """A prefix that holds an installed `meson dist` archive. It has been moved, and the sources are gone."""
    if "prefix" in support.GIVEN:
        return support.given("prefix")
    with INSTALLING:
        result = install()
    if isinstance(result, AssertionError):
        raise result
    return result


def pkg_config(*words):
    return shlex.split(support.must("pkg-config", *words, PKG_CONFIG_PATH=installed() / "lib/pkgconfig"))


def fake():
    return " ".join(pkg_config("--variable=library", "cushim-fake"))


def link_folder(package="cushim"):
    return Path(" ".join(pkg_config("--variable=linkdir", package)))


def needed(binary):
    """The shared libraries that the binary names, without their suffixes and without the dynamic loader."""
    return set(re.findall(r"\(NEEDED\).*\[(lib.*?)\.so", support.must("readelf", "-d", binary, LC_ALL="C")))


class SideBySide(unittest.TestSuite):
    """Runs its cases on every core."""

    def run(self, result):
        with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
            list(pool.map(lambda case: case(result), self))
        return result


class Consumer(support.Case):
    """A test with its own copy of the projects."""

    def setUp(self):
        super().setUp()
        shutil.copytree(SOURCE / "tests/consumers", self.folder, dirs_exist_ok=True)
        self.build = self.folder / "build"

    def meson(self, project, *options, **variables):
        support.must("meson", "setup", self.build, self.folder / project, "--buildtype=plain", *options, **variables)
        support.must("meson", "compile", "-C", self.build)

    def configure(self, project, *options, **variables):
        return support.run(
            "cmake", "-GNinja", "-S", self.folder / project, "-B", self.build, *options, timeout=900, **variables
        )

    def cmake(self, project, *options, **variables):
        """Configures and builds, and returns what configuring printed."""
        done = self.configure(project, *options, **variables)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        support.must("cmake", "--build", self.build)
        return done.stdout

    def check_refused(self, done, reason):
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(reason, " ".join(done.stderr.split()))

    def check_no_nvidia(self, binary, beside=frozenset()):
        """Starting proves nothing where the loader's cache lists a Toolkit."""
        self.assertEqual(needed(binary) - SYSTEM_LIBRARIES, beside)

    def check_c_program(self, program):
        self.check_no_nvidia(program)
        self.assertEqual(support.must(program, CUSHIM_CUDA_LIBRARY=fake()), "devices: 1\n")
        self.assertRegex(support.must(program, CUSHIM_DISABLE="1"), r"CUSHIM_DISABLE.*\ndevices: 0\n")

    def check_traced(self, program, *arguments):
        """The program starts the driver. That is shown if the variable is set, and only then."""
        self.check_no_nvidia(program)
        plain = support.run(program, *arguments, CUSHIM_CUDA_LIBRARY=fake())
        traced = support.run(program, *arguments, CUSHIM_CUDA_LIBRARY=fake(), CUSHIM_TRACE="calls")
        self.assertEqual((plain.returncode, plain.stderr), (0, ""))
        self.assertEqual((traced.returncode, traced.stdout), (0, plain.stdout))
        self.assertIn(" cuInit(Flags=0x0) = CUDA_SUCCESS <", traced.stderr)

    def check_unchanged(self, program, beside=frozenset()):
        self.check_no_nvidia(program, beside)
        self.assertRegex(support.must(program, CUSHIM_CUDA_LIBRARY=fake()), r"^devices: 1\n")
        self.assertEqual(support.must(program, CUSHIM_DISABLE="1"), "devices: 0\nlibraries: 0\n")

    def check_runtime(self, program):
        self.check_no_nvidia(program)
        self.assertEqual(support.must(program, CUSHIM_DISABLE="1"), "cudaErrorNoDevice\n")

    def check_kernels(self, program):
        self.check_no_nvidia(program)
        self.assertEqual(support.must(program, CUSHIM_DISABLE="1"), "no GPU\n")
        right = ["0 1 4 9 16\n"] + ([] if os.environ.get("CUSHIM_REQUIRE_GPU") == "1" else ["no GPU\n"])
        self.assertIn(support.must(program, LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH", "")), right)

    def check_bundle(self, build, program, *, project="kernels", more=(), emulator=()):
        """Builds the project in kernels/, again with nothing changed, and again with its header edited."""
        nvrtc = {"CUSHIM_CACHE_DIR": self.folder / "cache"}
        drivers = {"CPU": {"CUSHIM_DISABLE": "1"}} | ({} if emulator else {"GPU": {"CUSHIM_CUDA_LIBRARY": fake()}})
        for name in ("first", "second"):
            if name == "second":
                self.write(f"{project}/my headers/name.h", "#define NAME second\n")
            support.must(*build, **nvrtc)
            kernels = sorted(["fill<unsigned int,4>", "given", name, *more])
            for device, driver in drivers.items():
                output = support.must(*emulator, program, CUSHIM_NVRTC_LIBRARY=self.folder / "none", **driver)
                self.assertEqual(output.replace(", ", ",").splitlines(), [*kernels, f"4 on the {device}"])
            built = program.stat().st_mtime_ns
            support.must(*build, CUSHIM_NVRTC_LIBRARY=self.folder / "none")
            self.assertEqual(program.stat().st_mtime_ns, built)
        self.check_no_nvidia(program)
