"""Builds the projects beside this file outside the checkout, each way that cushim can be taken in, and runs them.

usage: test_consumers.py source=CHECKOUT include=FOLDER,... [prefix=INSTALL] [TEST...]. It takes the checkout's last
commit. A prefix stands in for the install that the tests make: see harness.py for what it must hold.
"""

import os
import re
import shutil
from pathlib import Path

import support
from harness import (
    INCLUDE,
    INCLUDE_DIRS,
    LINKERS,
    SOURCE,
    Consumer,
    SideBySide,
    fake,
    installed,
    link_folder,
    needed,
    needs_nvcc,
    pkg_config,
)

HEADERS = " ".join(f"-I{folder}" for folder in INCLUDE_DIRS)
PARTS_OF_CORE = {
    f"libcushim-{part}.a" for part in ("layout", "loader", "log", "status", "errors", "has", "video", "table-cuda")
}
ON_LIBCXX = """#include <cuda.h>
#include <exception>
int main() { return std::current_exception() ? 1 : cuInit(0); }
"""
OWN_INSTANCES = """#include <cuda.h>
#include <string>
#include <vector>
template class std::vector<std::string>;
int start() { return cuInit(0); }
"""
OTHER_LAYOUT = """#include <cushim/cushim.h>
#include <cstdio>
#include <string>
#include <vector>
int main() {
    std::vector<std::string> lines;
    lines.push_back(cushim_explain_library("cuda"));
    std::puts(lines.back().c_str());
}
"""
VIDEO = """#include <nvEncodeAPI.h>
#include <nvcuvid.h>
#include <stdio.h>

int main(void) {
    static NV_ENCODE_API_FUNCTION_LIST functions;
    static CUVIDPROCPARAMS processing;
    CUdeviceptr frame = 0;
    unsigned pitch = 0;
    const int mapped = cuvidMapVideoFrame(NULL, 0, &frame, &pitch, &processing);
    const int state = cuvidGetVideoSourceState(NULL);
    const int created = NvEncodeAPICreateInstance(&functions);
    printf("%d %llx %d %d\\n", mapped, frame, state, created);
    return 0;
}
"""
DECODER = """#include <nvcuvid.h>
CUresult cuvidMapVideoFrame(CUvideodecoder d, int i, unsigned long long* frame, unsigned* p, CUVIDPROCPARAMS* v) {
    *frame = 0x7f0000001000;
    return CUDA_SUCCESS;
}
CUresult cuvidCreateDecoder(CUvideodecoder* decoder, CUVIDDECODECREATEINFO* info) { return CUDA_SUCCESS; }
"""
FOUR_LIBRARIES = """#include <cufile.h>
#include <cupti.h>
#include <nvFatbin.h>
#include <nvjpeg.h>
#include <stdio.h>
int main(void) {
    printf("%d %d %d %d", nvjpegCreateSimple(0), nvFatbinDestroy(0), cuptiFinalize(), cuFileDriverOpen().err);
}
"""
PLUGIN_HOST = """#include <dlfcn.h>
int main(int count, char** words) {
    void* plugin = dlopen(words[1], RTLD_NOW);
    return ((int (*)(void))dlsym(plugin, "start"))() || dlclose(plugin);
}
"""
AARCH64 = """[binaries]
cpp = 'aarch64-linux-gnu-g++'
ar = 'aarch64-linux-gnu-ar'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""
WRAP = f"[wrap-git]\nurl = file://{SOURCE}\nrevision = HEAD\n"


class FromSource(Consumer):
    def without_toolkit(self):
        """The start of a command that sees no Toolkit."""
        if support.run("unshare", "-rm", "true").returncode != 0:
            self.skipTest("hiding the Toolkit needs a mount namespace")
        hide = (
            'for f in /usr/local/cuda* /opt/cuda; do [ ! -e "$f/include" ] || mount -t tmpfs none "$f"; done; exec "$@"'
        )
        return ["unshare", "-rm", "sh", "-c", hide, "sh"]

    def check_only_the_driver_was_built(self):
        built = {path.name for path in self.build.rglob("libcushim*") if path.is_file()}
        self.assertEqual(built - PARTS_OF_CORE, {"libcushim-cuda.a", "libcushim-core.a"})
        self.assertEqual(list(self.build.rglob("cushim-embed")), [])

    def test_meson_subproject_from_a_wrap_builds_only_what_is_linked(self):
        self.write("c/subprojects/cushim.wrap", WRAP)
        options = [f"-Dcushim:{INCLUDE}", "-Dcushim:libraries=nvrtc", "-Dwerror=true", "-Dcushim:cpp_std=c++17"]
        self.meson("c", *options, "-Dunity=subprojects", "-Dunity_size=60")
        self.check_c_program(self.build / "consumer")
        self.check_only_the_driver_was_built()
        self.assertEqual(support.must("meson", "introspect", "--installed", self.build).strip(), "{}")
        # The project takes to shipping kernels.
        shutil.copytree(self.folder / "kernels", self.folder / "c", dirs_exist_ok=True, copy_function=shutil.copy)
        support.must("meson", "setup", "--reconfigure", self.build, self.folder / "c")
        self.check_bundle(["ninja", "-C", self.build], self.build / "kernels", project="c")
        self.assertEqual(support.must("meson", "introspect", "--installed", self.build).strip(), "{}")

    def test_with_no_toolkit_the_headers_are_fetched_on_request(self):
        bare = self.without_toolkit()
        self.write("c/subprojects/cushim.wrap", WRAP)
        setup = [*bare, "meson", "setup", self.build, self.folder / "c", "--buildtype=plain", "-Dcushim:libraries=cuda"]
        self.assertIn("-Dcushim:fetch_headers=true", support.run(*setup).stdout)
        support.must(*setup, "-Dcushim:fetch_headers=true", "-Dcushim:logging=false")
        support.must(*bare, "meson", "compile", "-C", self.build)
        self.check_c_program(self.build / "consumer")
        self.assertEqual(len(list(self.build.rglob("cuda.h"))), 1)
        support.must(*bare, "ninja", "-C", self.build, "traced")
        self.check_traced(self.build / "traced")

    def test_a_cross_build_ships_kernels_with_no_emulator_and_no_toolkit(self):
        bare = self.without_toolkit()
        self.write("kernels/subprojects/cushim.wrap", WRAP)
        options = ["--cross-file", self.write("cross.ini", AARCH64), "--buildtype=plain", "-Dunity=on"]
        options += ["-Dunity_size=60", "-Dcushim:libraries=cudart", "-Dcushim:fetch_headers=true"]
        support.must(*bare, "meson", "setup", self.build, self.folder / "kernels", *options, "-Dcushim:logging=false")
        emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        self.check_bundle([*bare, "ninja", "-C", self.build], self.build / "kernels", emulator=emulator)

    def fetched(self, *options):
        commit = support.must("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
        return self.configure("fetched", f"-DREPOSITORY=file://{SOURCE}", f"-DTAG={commit}", *options)

    def test_fetch_content_builds_only_what_is_linked_with_the_parents_flags(self):
        done = self.fetched(
            f"-DCUSHIM_MESON_OPTIONS=-D{INCLUDE};-Dlibraries=nvrtc;-Dlogging=false;-Dunity=on;-Dunity_size=60",
            f"-DCMAKE_CXX_FLAGS={os.environ.get('CXXFLAGS', '')} -std=c++11 -DFROM_FLAGS",
            "-DCMAKE_BUILD_TYPE=Own",
            "-DCMAKE_CXX_FLAGS_OWN=-DFROM_TYPE",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        support.must("cmake", "--build", self.build)
        self.check_c_program(self.build / "app")
        self.check_only_the_driver_was_built()
        commands = (self.build / "_deps/cushim-build/meson/compile_commands.json").read_text()
        self.assertIn("-DFROM_FLAGS -DFROM_TYPE", commands)
        support.must("cmake", "--build", self.build, "--target", "traced")
        self.check_traced(self.build / "traced")
        self.assertEqual(self.fetched("-DWITH_KERNELS=1").returncode, 0)
        self.check_bundle(["cmake", "--build", self.build], self.build / "kernels/kernels")

    def test_fetch_content_says_why_meson_cannot_run(self):
        self.check_refused(self.fetched("-DCUSHIM_MESON=OFF"), "cushim needs Meson 1.0")
        self.check_refused(self.fetched("-UCUSHIM_MESON", "-DCUSHIM_MESON_OPTIONS=-Dno_such=1"), "no_such")


class NoLineChanged(Consumer):
    def make(self, target, linker):
        (self.folder / "unchanged" / target).unlink(missing_ok=True)
        flags = [f"CPPFLAGS={HEADERS}", f"LDFLAGS=-fuse-ld={linker} -L'{link_folder()}'"]
        support.must("make", "-C", self.folder / "unchanged", "-f", "plain.mk", target, *flags)
        return self.folder / "unchanged" / target

    def test_every_package_names_the_link_folder(self):
        names = {"libcuda.so", "libcudart.so", "libcufft.so", "libnvidia-ml.so", "libnvrtc.so", "libnvcuvid.so"}
        names |= {"libnvidia-encode.so", "libnvjpeg.so", "libnvfatbin.so", "libcupti.so", "libcufile.so"}
        self.assertEqual({path.name for path in link_folder().iterdir()}, names)
        for package in (installed() / "lib/pkgconfig").iterdir():
            self.assertEqual(link_folder(package.stem), link_folder())

    def test_make(self):
        for linker in LINKERS:
            with self.subTest(linker):
                self.check_unchanged(self.make("app", linker))

    @needs_nvcc
    def test_make_with_kernels(self):
        for linker in LINKERS:
            with self.subTest(linker):
                self.check_kernels(self.make("squares", linker))

    def write_video_sdk(self):
        """Headers like those of NVIDIA's SDK, which has prototypes where ffnvcodec has typedefs."""
        folders = [*INCLUDE_DIRS, support.must("pkg-config", "--variable=includedir", "ffnvcodec").strip()]
        for header in next(filter(Path.is_dir, (Path(folder) / "ffnvcodec" for folder in folders))).glob("*.h"):
            text = header.read_text(encoding="latin-1").replace("dynlink_", "")
            text = re.sub(r"typedef( \w+ CUDAAPI )t(?=cuvid)", r"extern\1", text).replace("tcuvid", "cuvid")
            if "cuda" not in header.name:
                self.write("sdk/" + header.name.replace("dynlink_", ""), "#include <cuda.h>\n" + text)
        return [f"-I{self.folder}/sdk", *HEADERS.split()]

    def test_source_for_the_video_codec_sdk(self):
        flags, program, decoder = self.write_video_sdk(), self.folder / "a", self.folder / "decoder.so"
        support.must("cc", "-shared", "-fPIC", self.write("decoder.c", DECODER), *flags, "-o", decoder)
        for compiler, libraries in [
            ("cc", [f"-L{link_folder()}", "-lnvcuvid", "-lnvidia-encode"]),
            ("g++", pkg_config("--libs", "cushim-nvcuvid", "cushim-nvenc")),
        ]:
            support.must(compiler, "-Wall", "-Werror", self.write("a.c", VIDEO), *flags, *libraries, "-o", program)
            self.check_no_nvidia(program)
            self.assertEqual(support.must(program, CUSHIM_DISABLE="1"), "100 0 -1 1\n")
            output = support.must(program, CUSHIM_NVCUVID_LIBRARY=decoder, CUSHIM_NVENC_LIBRARY=self.folder / "none")
            self.assertEqual(output, "0 7f0000001000 -1 1\n")

    def test_a_program_on_libcxx_is_refused_by_name(self):
        support.must(
            "clang++", "-stdlib=libc++", "-c", self.write("a.cpp", ON_LIBCXX), *HEADERS.split(), cwd=self.folder
        )
        for linker in LINKERS:
            flags = ["-stdlib=libc++", f"-fuse-ld={linker}", f"-L{link_folder()}", "-lcuda"]
            self.check_refused(support.run("clang++", "a.o", *flags, cwd=self.folder), "this program links libc++")

    def test_a_library_keeps_exporting_its_own_instances_of_templates(self):
        source = self.write("a.cpp", OWN_INSTANCES)
        exported = []
        for flags in ([], [f"-L{link_folder()}", "-lcuda"]):
            support.must("c++", "-shared", "-fPIC", source, *HEADERS.split(), *flags, "-o", self.folder / "a.so")
            exported.append(support.must("nm", "-Dj", "--defined-only", self.folder / "a.so"))
        self.assertIn("push_back", exported[0])
        self.assertEqual(exported[1], exported[0])

    def test_autotools_with_libtool(self):
        project, prefix = self.folder / "unchanged", self.folder / "prefix"
        # Autotools take no path with a space.
        (self.folder / "link").symlink_to(link_folder())
        support.must("autoreconf", "--install", cwd=project)
        flags = [f"CPPFLAGS={HEADERS}", "CFLAGS=", f"LDFLAGS=-L{self.folder}/link"]
        support.must(project / "configure", f"--prefix={prefix}", *flags, cwd=project)
        support.must("make", "install", cwd=project)
        self.check_no_nvidia(prefix / "lib/libgpu.so")
        self.check_unchanged(prefix / "bin/app", beside={"libgpu"})

    @needs_nvcc
    def test_cmake(self):
        options = [f"-DCMAKE_C_FLAGS={HEADERS}", "-DWITH_FIND_LIBRARY=1", "-DWITH_KERNELS=1"]
        self.cmake("unchanged", f"-DCMAKE_LIBRARY_PATH={link_folder()}", *options)
        self.check_unchanged(self.build / "app")
        self.check_unchanged(self.build / "by-name")
        self.check_runtime(self.build / "runtime")
        self.check_kernels(self.build / "squares")

    def test_cmake_with_bare_names(self):
        self.write(
            "unchanged/CMakeLists.txt",
            "project(p C)\nadd_executable(app main.c gpu.c)\ntarget_link_libraries(app cuda cufft nvidia-ml)\n",
        )
        self.cmake("unchanged", f"-DCMAKE_C_FLAGS={HEADERS}", LDFLAGS=f'-L"{link_folder()}"')
        self.check_unchanged(self.build / "app")

    @needs_nvcc
    def test_nvcc(self):
        program = self.folder / "a"
        flags = [f"-L{link_folder()}", "-lcuda", "-cudart=shared"]
        support.must("nvcc", self.folder / "unchanged/squares.cu", "-o", program, *flags)
        self.check_kernels(program)


class OneLine(Consumer):
    @needs_nvcc
    def test_with_a_toolkit(self):
        self.cmake("provided", f"-DCMAKE_PREFIX_PATH={installed()}", "-DWITH_KERNELS=1")
        self.check_unchanged(self.build / "unchanged/app")
        self.check_runtime(self.build / "unchanged/runtime")
        self.check_kernels(self.build / "unchanged/squares")

    def test_the_targets_of_nvjpeg_nvfatbin_cupti_and_cufile(self):
        self.write("p/a.c", FOUR_LIBRARIES)
        self.write(
            "p/CMakeLists.txt",
            "project(p C)\nfind_package(cushim REQUIRED)\ncushim_provide_cuda_targets()\n"
            "find_package(CUDAToolkit REQUIRED)\nadd_executable(a a.c)\n"
            "target_link_libraries(a CUDA::nvjpeg CUDA::nvfatbin CUDA::cupti CUDA::cuFile)\n",
        )
        self.cmake("p", f"-DCMAKE_PREFIX_PATH={installed()}")
        self.check_no_nvidia(self.build / "a")
        self.assertEqual(support.must(self.build / "a", CUSHIM_DISABLE="1"), "1 1 15 5001")

    def test_with_headers_alone(self):
        hide = self.write(
            "hide.cmake",
            "set(CMAKE_FIND_ROOT_PATH /nowhere)\nset(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)\n"
            'set_property(TARGET cushim::core PROPERTY CUSHIM_STATIC_RUNTIME "")\n',
        )
        project = self.folder / "provided/CMakeLists.txt"
        project.write_text(project.read_text().replace("cushim_provide", f"include({hide})\ncushim_provide"))
        self.assertIn("cushim's headers", self.cmake("provided", f"-DCMAKE_PREFIX_PATH={installed()}"))
        self.check_unchanged(self.build / "unchanged/app")
        self.check_runtime(self.build / "unchanged/runtime")

    @needs_nvcc
    def test_a_late_call_is_an_error(self):
        self.write("p/early/CMakeLists.txt", "find_package(CUDAToolkit REQUIRED)\n")
        self.write(
            "p/CMakeLists.txt",
            "project(p C)\nadd_subdirectory(early)\nfind_package(cushim REQUIRED)\ncushim_provide_cuda_targets()\n",
        )
        done = self.configure("p", f"-DCMAKE_PREFIX_PATH={installed()}")
        self.check_refused(done, "call cushim_provide_cuda_targets() before find_package(CUDAToolkit)")


class Kernels(Consumer):
    def test_meson(self):
        self.meson("kernels", PKG_CONFIG_PATH=installed() / "lib/pkgconfig")
        self.check_bundle(["ninja", "-C", self.build], self.build / "kernels")

    def test_make(self):
        project = self.folder / "kernels"
        variables = [f"PKG_CONFIG_PATH={installed()}/lib/pkgconfig", "CXXFLAGS=-g1 -fsanitize=address"]
        self.check_bundle(["env", *variables, "make", "-C", project, "-f", "plain.mk"], project / "kernels")
        # The installed cushim and its fake have no sanitizer.
        line = (project / "gpu/kernels.cu").read_text().splitlines().index("    out[threadIdx.x] = Count;") + 1
        for driver in ({"CUSHIM_DISABLE": "1"}, {"CUSHIM_CUDA_LIBRARY": fake()}):
            done = support.run(project / "kernels", "overflow", **driver)
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, rf"WRITE of size 4 .*\n +#0 .*kernels\.cu:{line}\b")

    def check_cmake(self, generator, program, *build):
        self.build = self.folder / "my build"
        options = [f"-G{generator}", f"-DCMAKE_PREFIX_PATH={installed()}", "-DCMAKE_BUILD_TYPE=Release"]
        options.append("-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG")
        support.must("cmake", "-S", self.folder / "kernels", "-B", self.build, *options)
        command = ["cmake", "--build", self.build, *build, "--target", "kernels", "holder"]
        self.check_bundle(command, self.build / program, more=["released"])
        self.assertIn("held()", support.must("nm", "-C", next(self.build.rglob("libholder.a"))))
        # The headers of the system and of cushim's Toolkit must not come before NVRTC's own.
        (self.folder / "kernels/gpu/kernels.cu").touch()
        words = support.must(*command, "--verbose")
        line = next(line for line in words.splitlines() if "cushim-embed" in line and "-DGIVEN=given" in line)
        for folder in [*INCLUDE_DIRS, "/usr/include"]:
            self.assertNotIn(f"-I{folder}", line)

    def test_cmake_with_makefiles(self):
        self.check_cmake("Unix Makefiles", "kernels")

    def test_cmake_with_several_configurations(self):
        self.check_cmake("Ninja Multi-Config", "Release/kernels", "--config", "Release")

    def test_cmake_says_what_a_call_lacks(self):
        start = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nfind_package(cushim)\nadd_library(a ../c/main.c)\n"
        for call, reason in [("a", "then the files"), ("b k.cu", "takes a target"), ("a k.cu", "name CXX")]:
            self.write("p/CMakeLists.txt", f"{start}cushim_embed({call})\n")
            self.check_refused(self.configure("p", f"-DCMAKE_PREFIX_PATH={installed()}"), reason)


class Consumers(Consumer):
    def test_pkg_config_from_c(self):
        support.must(
            "cc", self.folder / "c/main.c", "-o", self.folder / "a", *pkg_config("--cflags", "--libs", "cushim-cuda")
        )
        self.check_c_program(self.folder / "a")

    @needs_nvcc
    def test_nvcc_takes_the_flags_of_several_packages(self):
        program = self.folder / "a"
        flags = pkg_config("--cflags", "--libs", "cushim", "cushim-cuda", "cushim-fake")
        support.must("nvcc", self.folder / "unchanged/squares.cu", "-o", program, *flags)
        self.check_kernels(program)

    def test_pkg_config_leaves_the_cpp_runtime_static(self):
        code, program = self.folder / "a.o", self.folder / "a"
        flags = pkg_config("--cflags", "cushim-fake")
        support.must("c++", "-std=c++20", "-c", self.folder / "cmake/scripted.cpp", "-o", code, *flags)
        for words in (["cushim"], ["cushim-fake"], ["--define-variable=cpp_runtime=", "cushim-cuda"]):
            with self.subTest(words):
                support.must("c++", "-static-libstdc++", code, "-o", program, *pkg_config("--libs", *words))
                self.assertNotIn("libstdc++", needed(program))
                self.assertEqual(support.must(program, CUSHIM_CUDA_LIBRARY=fake()), "devices: 3\n")

    def test_a_static_program_finds_the_driver_and_says_why_that_is_not_enough(self):
        driver, program = self.part("driver-575/libcuda.so.1"), self.folder / "a"
        flags = pkg_config("--static", "--cflags", "--libs", "cushim-cuda")
        support.must("cc", "-static", self.folder / "c/main.c", "-o", program, *flags)
        self.assertRegex(support.must(program, LD_LIBRARY_PATH=driver.parent), "cannot start.*statically linked")

    def test_a_program_whose_loader_cannot_be_asked_searches_usr_local_lib(self):
        self.write("root/usr/local/lib/libcuda.so.1", self.part("driver-575/libcuda.so.1"))
        rooted = self.write(
            "rooted.cpp",
            "namespace cushim::detail { void set_search_root(const char*) noexcept; }\n"
            'const int rooted = (cushim::detail::set_search_root("root"), 0);\n',
        )
        program, flags = self.folder / "a", pkg_config("--static", "--cflags", "--libs", "cushim-cuda")
        support.must("cc", "-static", self.folder / "c/main.c", rooted, "-o", program, *flags)
        self.assertRegex(support.must(program, cwd=self.folder), "cannot start.*statically linked")

    def test_the_installed_probe(self):
        self.assertIn(
            '"usable": true', support.must(installed() / "bin/cushim-probe", "--json", CUSHIM_CUDA_LIBRARY=fake())
        )

    def test_cmake(self):
        self.cmake("cmake", f"-DCMAKE_PREFIX_PATH={installed()}", "-DCMAKE_EXE_LINKER_FLAGS=-static-libstdc++")
        for program in ("drop-in", "objects", "scripted", "traced"):
            self.assertNotIn("libstdc++", needed(self.build / program), program)
        self.assertEqual(support.must(self.build / "scripted", CUSHIM_CUDA_LIBRARY=fake()), "devices: 3\n")
        self.check_c_program(self.build / "by-pkg-config")
        self.check_c_program(self.build / "drop-in")
        for program in ("traced", "traced-by-its-library", "traced-by-pkg-config"):
            self.check_traced(self.build / program)
        self.assertEqual(support.must(self.build / "objects", CUSHIM_CUDA_LIBRARY=fake()), "NVRTC_SUCCESS\n42\n")
        self.assertEqual(support.must(self.build / "objects", CUSHIM_DISABLE="1"), "NVRTC_SUCCESS\n")

    def test_cmake_names_a_component_that_was_not_built(self):
        self.write("p/CMakeLists.txt", "project(p C)\nfind_package(cushim REQUIRED COMPONENTS cudnn)\n")
        self.check_refused(self.configure("p", f"-DCMAKE_PREFIX_PATH={installed()}"), "built without 'cudnn'")

    def test_two_plugins_keep_their_own_state_and_unload(self):
        self.meson("plugins", PKG_CONFIG_PATH=installed() / "lib/pkgconfig")
        plugins = [self.build / "libfirst.so", self.build / "libsecond.so"]
        output = support.must(self.build / "host", *plugins, CUSHIM_CUDA_LIBRARY=fake(), CUSHIM_FAKE_CHECK="1")
        self.assertEqual(" ".join(output.split()), "-1 2 unloaded -1 unloaded 1 2 unloaded 3 unloaded")

    def test_an_app_with_another_spdlog(self):
        headers = self.part("spdlog-1.15/include")
        self.meson("own_spdlog", f"-Dcpp_args=-I{headers}", PKG_CONFIG_PATH=installed() / "lib/pkgconfig")
        done = support.run(self.build / "app", CUSHIM_CUDA_LIBRARY=fake(), CUSHIM_LOG="info")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(
            done.stdout, r"^app info: spdlog 115..\napp info: loaded the CUDA(.*\n)+app warning: available: true\n$"
        )
        self.assertIn("[cushim] [info] loaded the CUDA driver", done.stderr)

    def test_other_headers_are_a_clear_error(self):
        other = self.part("cu12/nvidia/cuda_runtime/include")
        source = self.write("a.cpp", "#include <cushim/cushim.hpp>\n")
        done = support.run(
            "c++", "-std=c++20", "-fsyntax-only", f"-I{other}", source, *pkg_config("--cflags", "cushim")
        )
        first_error = next(
            line
            for line in done.stderr.splitlines()
            if "error" in line and "included" not in line and " from " not in line
        )
        self.assertIn("This cushim was built for headers with CUDA_VERSION", first_error)
        source = self.write("a.c", "#include <cuda_runtime_api.h>\n#include <cushim/cushim.h>\n")
        command = ["cc", "-fsyntax-only", source, *pkg_config("--cflags", "cushim-cudart")]
        support.must(*command)
        self.assertIn("another major version of CUDA", support.run(*command, f"-I{other}").stderr)

    def test_every_header_is_installed_and_one_whose_table_is_not_says_so(self):
        folder = installed() / "include"
        headers = {path.relative_to(folder).as_posix() for path in folder.rglob("*.h*")}
        self.assertLess(
            {path.relative_to(SOURCE / "include").as_posix() for path in SOURCE.glob("include/**/*.hpp")}, headers
        )
        command = ["c++", "-std=c++20", "-fsyntax-only", "-Wfatal-errors", *pkg_config("--cflags", "cushim")]
        absent = {"cushim/blas.hpp": "cuBLAS", "cushim/tensor.hpp": "cuTENSOR", "cushim/tensor_operand.hpp": "cutensor"}
        for header, library in absent.items():
            self.check_refused(support.run(*command, self.write("a.cpp", f"#include <{header}>\n")), library)
        # Those for kernels on the CPU stand for CUDA's own, and cannot be included beside them.
        together = sorted(name for name in headers - set(absent) if not name.startswith("cushim/detail/cpu/"))
        support.must(*command, self.write("a.cpp", "".join(f"#include <{name}>\n" for name in together)))

    def test_the_readmes_first_program(self):
        readme = (SOURCE / "README.md").read_text(encoding="utf-8")
        for language, name in (("cuda", "kernels.cu"), ("cpp", "main.cpp")):
            self.write(name, re.search(f"```{language}\n(.*?)```", readme, re.DOTALL)[1])
        (tool,) = pkg_config("--variable=embed", "cushim")
        support.must(tool, "kernels.cu", "--cpu", cwd=self.folder)
        flags = pkg_config("--cflags", "--libs", "cushim-cpu")
        support.must("c++", "-std=c++20", "-O3", "main.cpp", "kernels.cpp", *flags, cwd=self.folder)
        program = self.folder / "a.out"
        self.check_no_nvidia(program)
        done = support.run(program, LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH", ""))
        self.assertEqual((done.returncode, done.stdout), (0, "5\n"), done.stderr)
        # It says why when it does without the GPU.
        self.assertFalse(done.stderr and os.environ.get("CUSHIM_REQUIRE_GPU") == "1", done.stderr)

    def test_c_plugins_export_their_own_functions_alone(self):
        source = self.write("a.c", "#include <cuda.h>\nint start(void) { return cuInit(0); }\n")
        for flags in (pkg_config("--libs", "cushim-cuda"), [f"-L{link_folder()}", "-lcuda"]):
            support.must(
                "cc",
                "-shared",
                "-fPIC",
                source,
                "-o",
                self.folder / "a.so",
                *pkg_config("--cflags", "cushim-cuda"),
                *flags,
            )
            self.assertEqual(support.must("nm", "-Dj", "--defined-only", self.folder / "a.so"), "start\n")

    def test_a_drop_in_serves_another_layout_of_the_standard_library(self):
        source = self.write("a.cpp", OTHER_LAYOUT)
        for flag in ("-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG"):
            support.must("c++", flag, source, "-o", self.folder / "a", *pkg_config("--cflags", "--libs", "cushim-cuda"))
            self.assertIn(Path(fake()).name, support.must(self.folder / "a", CUSHIM_CUDA_LIBRARY=fake()))


class Traced(Consumer):
    def compiled(self, source, *command):
        code = (self.folder / source).with_suffix(".o")
        support.must(*command, "-c", self.folder / source, "-o", code, *pkg_config("--cflags", "cushim-cuda"))
        return code

    def check_link(self, *command):
        with self.subTest(command):
            support.must(*command, "-o", self.folder / "a")
            self.check_traced(self.folder / "a")

    def check_orders(self, compilers, code, other):
        """The flags of two packages come from one call, which drops repeated words, or from two."""
        for first, second in [(other, "cushim-trace"), ("cushim-trace", other)]:
            for flags in (
                pkg_config("--libs", first, second),
                pkg_config("--libs", first) + pkg_config("--libs", second),
            ):
                for compiler in compilers:
                    self.check_link(compiler, code, *flags)

    def test_pkg_config_in_either_order(self):
        self.check_orders(["cc", "clang"], self.compiled("c/main.c", "cc"), "cushim-cuda")
        self.check_orders(["c++"], self.compiled("cmake/scripted.cpp", "c++", "-std=c++20"), "cushim")

    @needs_nvcc
    def test_nvcc(self):
        code = self.compiled("c/main.c", "cc")
        for packages in (["cushim", "cushim-trace"], ["cushim-trace", "cushim"]):
            flags = pkg_config("--libs", "cushim-cuda", *packages)
            self.assertIn("-Xlinker -Bsymbolic-functions", " ".join(flags))
            self.check_link("nvcc", code, *flags)

    def test_meson(self):
        self.meson("c", PKG_CONFIG_PATH=installed() / "lib/pkgconfig")
        support.must("ninja", "-C", self.build, "traced")
        self.check_traced(self.build / "traced")

    def test_every_linker_keeps_it_beside_the_link_folder(self):
        code, trace = self.compiled("c/main.c", "cc"), pkg_config("--libs", "cushim-trace")
        for linker in LINKERS:
            command = ["cc", f"-fuse-ld={linker}", "-Wl,--gc-sections", code, f"-L{link_folder()}"]
            self.check_link(*command, "-lcuda", *trace)
            self.check_link(*command, *trace, "-lcuda", *trace)

    def test_a_static_program(self):
        flags, program = pkg_config("--static", "--libs", "cushim-cuda", "cushim-trace"), self.folder / "a"
        support.must("cc", "-static", self.compiled("c/main.c", "cc"), *flags, "-o", program)
        done = support.run(program, CUSHIM_DISABLE="1", CUSHIM_TRACE="errors")
        self.assertIn(" cuInit(Flags=0x0) = CUDA_ERROR_NO_DEVICE <", done.stderr)

    def test_link_time_optimisation_keeps_it(self):
        for command in (["cc", "-O2", "-flto"], ["clang", "-O2", "-flto"]):
            linker = ["-fuse-ld=lld"] if command[0] == "clang" else []
            flags = pkg_config("--libs", "cushim-cuda", "cushim-trace")
            self.check_link(*command, *linker, "-Wl,--gc-sections", self.compiled("c/main.c", *command), *flags)

    def test_a_c_plugin_exports_none_of_it_and_runs_nothing_as_it_loads(self):
        self.write("a.c", "#include <cuda.h>\nint start(void) { return cuInit(0); }\n")
        code, plugin, host = self.compiled("a.c", "cc", "-fPIC"), self.folder / "a.so", self.folder / "host"
        support.must("cc", self.write("host.c", PLUGIN_HOST), "-o", host, "-ldl")
        flags = pkg_config("--libs", "cushim-cuda", "cushim-trace")
        support.must("cc", "-shared", code, "-o", plugin, *flags)
        self.assertEqual(support.must("nm", "-Dj", "--defined-only", plugin), "start\n")
        self.check_traced(host, plugin)
        done = support.run(host, plugin, CUSHIM_CUDA_LIBRARY=fake(), CUSHIM_TRACE="summary")
        self.assertIn(f"summary of {plugin},", done.stderr)
        # The compiler's own start files have a constructor.
        support.must("cc", "-shared", "-nostartfiles", "-Wl,--defsym=__dso_handle=0", code, "-o", plugin, *flags)
        self.assertNotRegex(support.must("readelf", "-SW", plugin), r"\.init_array|\.ctors")

    def test_a_program_that_does_not_link_it_holds_none_of_it(self):
        code, program = self.compiled("c/main.c", "cc"), self.folder / "a"
        for trace in ([], ["cushim-trace"]):
            support.must("cc", code, "-o", program, *pkg_config("--libs", "cushim-cuda", *trace))
            symbols = support.must("nm", "-Cj", "--defined-only", program)
            for piece in ("trace::", "LogFile", "on_crash"):
                self.assertEqual(piece in symbols, bool(trace), piece)
            for piece in (b"CUSHIM_TRACE", b"never freed", b"ByteCount"):
                self.assertEqual(piece in program.read_bytes(), bool(trace), piece)


def load_tests(_loader, classes, _pattern):
    # Those that build cushim themselves are the longest, and need not wait for the install.
    cases = [case for cases in classes for case in cases]
    return SideBySide(sorted(cases, key=lambda case: not isinstance(case, FromSource)))


if __name__ == "__main__":
    support.main()
