"""What cushim costs a project that takes it in, beside the first release: build time on two cores, and size."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import support
from support import must

RELEASE = "212f7d4"
INCLUDE = support.GIVEN["include"]
# Asks only for what the release has too.
PROJECT = """project('c-consumer', 'c')
executable('consumer', 'main.c', dependencies: dependency('cushim-cuda', fallback: 'cushim'))
"""


def seconds(*commands):
    start = time.monotonic()
    for command in commands:
        must(*command)
    return time.monotonic() - start


def clean_build(project, *options):
    shutil.rmtree(project / "build", ignore_errors=True)
    options = ["--buildtype=release", f"-Dcushim:toolkit_include_dirs={INCLUDE}", *options]
    return seconds(["meson", "setup", project / "build", project, *options], ["ninja", "-C", project / "build", "-j2"])


def compile_header(project):
    folders = [project / "subprojects/cushim/include", project / "build/subprojects/cushim/include"]
    flags = [f"-I{folder}" for folder in folders] + [f"-isystem{folder}" for folder in INCLUDE.split(",") if folder]
    return seconds(["c++", "-std=c++20", "-c", project / "header.cpp", "-o", project / "header.o", *flags])


def compare(title, measure, projects, rounds, target):
    ours, release = map(statistics.median, zip(*([measure(project) for project in projects] for _ in range(rounds))))
    verdict = "met" if ours / release <= target else "MISSED"
    print(f"{title}: {ours:.2f} s, {RELEASE} {release:.2f} s: {ours / release:.0%}  target {target:.0%}: {verdict}")


def stripped_kb(program):
    must("strip", program)
    return program.stat().st_size / 1000


def make_project(folder, cushim):
    (folder / "subprojects").mkdir(parents=True)
    (folder / "meson.build").write_text(PROJECT)
    shutil.copy(support.given("source") / "tests/consumers/c/main.c", folder)
    (folder / "subprojects/cushim").symlink_to(cushim)
    (folder / "header.cpp").write_text("#include <cushim/cushim.hpp>\n")
    return folder


def main():
    os.environ["CCACHE_DISABLE"] = "1"
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    source = support.given("source")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        if support.run("git", "-C", source, "archive", "-o", work / "release.tar", RELEASE).returncode != 0:
            print(f"needs a clone that has commit {RELEASE}")
            raise SystemExit(support.SKIPPED)
        shutil.unpack_archive(work / "release.tar", work / "release")
        projects = [make_project(work / "new", source), make_project(work / "old", work / "release")]
        compare("Set-up and clean build as a subproject, on 2 cores", clean_build, projects, 3, 0.6)
        compare("Compiling a file that includes cushim.hpp", compile_header, projects, 15, 0.75)

        (work / "empty.c").write_text('#include <stdio.h>\nint main(void) { return puts("") < 0; }\n')
        must("cc", "-O2", work / "empty.c", "-o", work / "empty")
        empty = stripped_kb(work / "empty")
        logging, release = (stripped_kb(project / "build/consumer") - empty for project in projects)
        print(f"Added to a stripped C program: {logging:.0f} KB, {RELEASE} {release:.0f} KB")
        clean_build(projects[0], "-Dcushim:logging=false")
        ours = stripped_kb(projects[0] / "build/consumer") - empty
        print(f"The same with logging off: {ours:.0f} KB  target 250: {'met' if ours <= 250 else 'MISSED'}")


if __name__ == "__main__":
    main()
