"""Runs the compiler's preprocessor."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import GeneratorError
from .descriptor import Unit

LINE_MARKER = re.compile(r'^[ \t]*#[ \t]*(?:line[ \t]+)?\d+[ \t]+"((?:[^"\\\n]|\\.)*)".*$', re.MULTILINE)
DIRECTIVE = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
PROBE = re.compile(r'cushim_probe\s+"([^"]+)"([^;]*);')


class Preprocessor:
    def __init__(self, compiler: Sequence[str], include_dirs: Sequence[str]) -> None:
        self.compiler = list(compiler)
        self.include_dirs = list(include_dirs)
        #: Every header whose text has been used, for the build's dependency file.
        self.files_read: set[str] = set()

    def run(self, source: str, stand_ins: Iterable[str] = ()) -> str:
        """The source preprocessed as C++, with an empty file in place of each stand-in."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for header in stand_ins:
                (folder / header).parent.mkdir(parents=True, exist_ok=True)
                (folder / header).touch()
            (folder / "input.cpp").write_text(source, encoding="utf-8")
            # As the build gives them, so that both find the same headers whatever CPATH holds.
            flag = "-I" if Path(self.compiler[0]).stem.lower() in ("cl", "clang-cl") else "-isystem"
            includes = [f"-I{name}", *(flag + path for path in self.include_dirs)]
            command = [*self.compiler, "-E", *includes, str(folder / "input.cpp")]
            done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="surrogateescape", check=False)
        if done.returncode != 0:
            raise GeneratorError(f"the preprocessor failed on:\n{source[:500]}\n{done.stderr}")
        return done.stdout

    def present(self, headers: Iterable[str]) -> set[str]:
        """Those of the headers that can be included."""
        source = "".join(f'#if __has_include(<{name}>)\ncushim_probe "{name}";\n#endif\n' for name in headers)
        return {name for name, _ in PROBE.findall(self.run(source))}

    def fault(self, unit: Unit) -> str:
        """Why the unit's headers cannot be used, such as one that they include being absent; empty if they can."""
        source = f"{opening(unit, '')}#if !({unit.condition})\n#error cushim needs {unit.condition}\n#endif\n"
        try:
            self.run(source, unit.stand_ins)
        except GeneratorError as error:
            return next((line for line in str(error).splitlines() if "error" in line and line[0] != "#"), str(error))
        return ""

    def whole(self, unit: Unit) -> str:
        """The preprocessed text of the unit's headers and of all that they include."""
        return DIRECTIVE.sub("", self.run(opening(unit, ""), unit.stand_ins))

    def enum(self, unit: Unit, name: str) -> str:
        """The definition of an enum, whichever header has it; or nothing."""
        found = re.search(rf"typedef\s+enum\s*\w*\s*\{{[^}}]*\}}\s*{name}\s*;", self.whole(unit))
        return found[0] if found else ""

    def unit_files(self, unit: Unit, variant: str = "") -> list[tuple[str, str]]:
        """The path and preprocessed text of each stretch of the unit's own headers."""
        pieces = LINE_MARKER.split(self.run(opening(unit, variant), unit.stand_ins))
        wanted = re.compile("|".join(f"/{re.escape(pattern)}$" for pattern in unit.files).replace(r"\*", "[^/]*"))
        own = {
            quoted: path
            for quoted, path in ((quoted, unescape(quoted)) for quoted in set(pieces[1::2]))
            if wanted.search(path.replace("\\", "/"))
        }
        self.files_read.update(own.values())
        return [
            (own[quoted], DIRECTIVE.sub("", text)) for quoted, text in zip(pieces[1::2], pieces[2::2]) if quoted in own
        ]

    def macros(self, unit: Unit, names: Iterable[str], variant: str = "") -> dict[str, str]:
        """What each of the names that is a macro expands to after the unit's headers."""
        probes = "".join(f'#ifdef {name}\ncushim_probe "{name}" {name};\n#endif\n' for name in names)
        if not probes:
            return {}
        output = self.run(opening(unit, variant) + probes, unit.stand_ins)
        return {name: DIRECTIVE.sub("", value).strip() for name, value in PROBE.findall(output)}


def unescape(quoted: str) -> str:
    """The path in a line marker. Clang writes bytes beyond ASCII in octal."""
    raw = quoted.encode("utf-8", "surrogateescape")
    return os.fsdecode(re.sub(rb"\\([0-7]{3})|\\(.)", lambda found: found[2] or bytes([int(found[1], 8)]), raw))


def opening(unit: Unit, variant: str) -> str:
    defines = [*unit.defines, variant] if variant else unit.defines
    lines = [f"#define {define.replace('=', ' ', 1)}" for define in defines]
    lines += [f"#include <{header}>" for header in unit.include + unit.read]
    return "\n".join(lines) + "\n"
