#!/usr/bin/env python3
"""cushim's generator, as the build calls it. The compiler's command follows a double hyphen."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

sys.dont_write_bytecode = True

from cushim_generate import (  # noqa: E402
    GeneratorError,
    descriptor,
    library_files,
    table,
    toolkit,
    trace_file,
    unit_files,
    wheels,
)
from cushim_generate.preprocessor import Preprocessor  # noqa: E402


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "action",
        choices=["plan", "libraries", "renames", "unit", "trace", "trace-units"],
        help="plan: print the include folders, units and own sources; the others write files",
    )
    parser.add_argument("--include", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--library", action="append", default=[], metavar="KEY")
    parser.add_argument("--unit", action="append", default=[], metavar="NAME")
    parser.add_argument("--system", choices=["linux", "windows"], default="linux")
    parser.add_argument("--layout", type=Path, metavar="OBJECT", help="libraries: layout.cpp, compiled")
    parser.add_argument("--fetch-into", type=Path, metavar="FOLDER", help="plan: where pip may put missing headers")
    parser.add_argument("--pkg-config-path", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--cross", action="store_true", help="plan: do not ask this machine's pkg-config")
    parser.add_argument("--output", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("--depfile", type=Path)
    if "--" not in words:
        parser.error("the compiler's command is missing")
    arguments = parser.parse_args(words[: words.index("--")])
    arguments.compiler = words[words.index("--") + 1 :]
    return arguments


def print_plan(arguments: argparse.Namespace, libraries: list[descriptor.Library]) -> None:
    def fetch() -> Path:
        # The math libraries' wheels are hundreds of megabytes each, so they must be asked for.
        keys = ["cuda", *(arguments.library or ["nvrtc", "nvjitlink"])]
        requirements = [wheel for library in libraries if library.key in keys for wheel in library.header_wheels]
        return wheels.fetch_headers(requirements, arguments.fetch_into, with_compilers=True)

    folders = toolkit.find_include_dirs(arguments.compiler, arguments.include, fetch if arguments.fetch_into else None)
    preprocessor = Preprocessor(arguments.compiler, folders)
    present = preprocessor.present(toolkit.all_headers(libraries))
    considered = [library for library in libraries if not arguments.library or library.key in arguments.library]
    lacking = [library for library in considered if not present.issuperset(library.units[0].include)]
    if more := toolkit.further_folders(lacking, folders, None if arguments.cross else arguments.pkg_config_path):
        folders += more
        preprocessor = Preprocessor(arguments.compiler, folders)
        present = preprocessor.present(toolkit.all_headers(libraries))
    units = toolkit.buildable_units(libraries, arguments.library, preprocessor, present)
    here = Path(__file__).resolve().parent
    rows = [("version", str(library_files.cuda_version(libraries, preprocessor)))]
    rows += [("include", folder) for folder in folders]
    rows += [("library", " ".join(names)) for names in units.values()]
    rows += [("link", f"{library.key} {library_files.link_name(library)}") for library in libraries]
    rows += [
        ("source", path.relative_to(here).as_posix())
        for path in sorted(here.rglob("*"))
        if path.suffix in (".py", ".in", ".ini")
    ]
    print("\n".join("\t".join(row) for row in rows))


def generate(arguments: argparse.Namespace, libraries: list[descriptor.Library]) -> None:
    preprocessor = Preprocessor(arguments.compiler, arguments.include)
    chosen = [library for library in libraries if library.key in arguments.library]
    if arguments.action == "libraries":
        cuda_major = library_files.cuda_version(libraries, preprocessor) // 1000
        files = library_files.library_files(
            libraries, arguments.library, arguments.system, cuda_major, arguments.layout
        )
    elif arguments.action == "renames":
        files = library_files.renames_file(chosen, preprocessor)
    elif arguments.action == "trace-units":
        files = trace_file.units_file(arguments.unit)
    else:
        unit = next(unit for unit in chosen[0].units if unit.name in arguments.unit)
        unit = toolkit.with_optional_headers(unit, preprocessor)
        symbols = table.read_table(chosen[0], unit, preprocessor)
        if arguments.action == "trace":
            # In the compiler's order: a header from another Toolkit would otherwise bring that one's enums along.
            first = [header for used in chosen[0].units if used.name in unit.uses for header in used.include]
            text = preprocessor.whole(replace(unit, include=first + unit.include))
            files = trace_file.trace_file(chosen[0], unit, symbols, text)
        else:
            files = unit_files.unit_files(chosen[0], unit, symbols)
    for name, text in files.items():
        path = arguments.output / name
        # An untouched file spares all that includes it from being compiled again.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
    if arguments.depfile:
        paths = [str(arguments.output / next(iter(files))) + ":", *sorted(preprocessor.files_read)]
        arguments.depfile.write_text(" ".join(path.replace(" ", "\\ ") for path in paths) + "\n", encoding="utf-8")


def main() -> int:
    arguments = parse_arguments(sys.argv[1:])
    try:
        (print_plan if arguments.action == "plan" else generate)(arguments, descriptor.read_libraries())
    except GeneratorError as error:
        print(f"cushim: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
