"""The library descriptors in libraries/*.ini."""

from __future__ import annotations

import configparser
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import GeneratorError

FOLDER = Path(__file__).resolve().parent.parent / "libraries"


@dataclass(frozen=True)
class Unit:
    """Headers that can be included together. Each unit becomes one cushim/api/<name>.hpp."""

    name: str
    uses: list[str]
    include: list[str]
    optional: list[str]
    read: list[str]
    requires: list[str]
    condition: str
    stand_ins: list[str]
    files: list[str]
    defines: list[str]
    variants: list[str]
    types: dict[str, str]
    typedefs: str
    exported: str
    renames: dict[str, str]
    token_type: str
    header_version: str
    numbered_aliases: bool
    declared_visible: bool


@dataclass(frozen=True)
class Results:
    """The library's status type, and what its functions do when they are missing."""

    type: str
    member: str
    owner: str
    enum: str
    success: str
    not_ready: str
    no_library: str
    no_symbol: str
    extra_names: dict[str, str]
    zero_results: list[str]
    minus_one_results: list[str]
    stores_zero: list[str]
    stores_text: list[str]
    error_names: list[str]
    error_strings: list[str]


@dataclass(frozen=True)
class Library:
    key: str
    id: int
    title: str
    provider: str
    capability: str
    prefixes: list[str]
    files: dict[str, list[str]]
    same_major: bool
    sibling: dict[str, str]
    layouts: dict[str, list[str]]
    wheel_folders: list[str]
    header_wheels: list[str]
    header_package: str
    header_folder: str
    markers: list[str]
    release_suffixes: list[str]
    version: list[str]
    stub_text: str
    stub_result: int
    host_pointers: bool
    results: Results
    units: list[Unit]


def main_units_as_one(libraries: Sequence[Library]) -> Unit:
    """Most of them include the same large headers, so one run of the preprocessor is much quicker than one for each."""
    units = [library.units[0] for library in libraries]
    return replace(
        units[0],
        include=[header for unit in units for header in unit.include + unit.read],
        read=[],
        condition=" && ".join(f"({unit.condition})" for unit in units),
        stand_ins=[header for unit in units for header in unit.stand_ins],
        files=[pattern for unit in units for pattern in unit.files],
        defines=[define for unit in units for define in unit.defines],
        renames={name: symbol for unit in units for name, symbol in unit.renames.items()},
    )


class Section:
    """Hands out a section's values, and objects to any that nobody asked for."""

    def __init__(self, path: Path, section: configparser.SectionProxy) -> None:
        self.where = f"{path.name} [{section.name}]"
        self.values = dict(section)

    def text(self, key: str, default: str | None = None) -> str:
        value = self.values.pop(key, default)
        if value is None:
            raise GeneratorError(f"{self.where} lacks '{key}'")
        return value

    def words(self, key: str, default: str | None = "") -> list[str]:
        return self.text(key, default).split()

    def lines(self, key: str) -> list[str]:
        return [line for line in self.text(key, "").splitlines() if line]

    def pairs(self, key: str) -> dict[str, str]:
        return {left: right for left, _, right in (word.partition(":") for word in self.words(key))}

    def flag(self, key: str) -> bool:
        value = self.text(key, "no")
        if value not in ("yes", "no"):
            raise GeneratorError(f"{self.where}: '{key}' must be yes or no")
        return value == "yes"

    def finish(self) -> None:
        if self.values:
            raise GeneratorError(f"{self.where} has an unknown key '{next(iter(self.values))}'")


def read_unit(name: str, section: Section) -> Unit:
    include = section.words("include", None)
    return Unit(
        name=name,
        uses=section.words("uses"),
        include=include,
        optional=section.words("optional"),
        read=section.words("read"),
        requires=section.words("requires"),
        condition=section.text("condition", "1"),
        stand_ins=section.words("stand_ins"),
        files=section.words("files") or include,
        defines=section.words("defines"),
        variants=section.words("variants"),
        types=section.pairs("types"),
        typedefs=section.text("typedefs", ""),
        exported=section.text("exported", ".*"),
        renames=section.pairs("renames"),
        token_type=section.text("token_type", ""),
        header_version=section.text("header_version", ""),
        numbered_aliases=section.flag("numbered_aliases"),
        declared_visible=section.flag("declared_visible"),
    )


def read_results(key: str, section: Section) -> Results:
    result_type = section.text("type")
    return Results(
        type=result_type,
        member=section.text("member", ""),
        owner=section.text("owner", key),
        enum=section.text("enum", result_type),
        success=section.text("success"),
        not_ready=section.text("not_ready", ""),
        no_library=section.text("no_library"),
        no_symbol=section.text("no_symbol"),
        extra_names=section.pairs("extra_names"),
        zero_results=section.words("zero_results"),
        minus_one_results=section.words("minus_one_results"),
        stores_zero=section.words("stores_zero"),
        stores_text=section.words("stores_text"),
        error_names=section.words("error_names"),
        error_strings=section.words("error_strings"),
    )


def read_library(path: Path) -> Library:
    parser = configparser.ConfigParser(interpolation=None, delimiters=["="])
    parser.read_string(path.read_text(encoding="utf-8"), path.name)
    sections = {name: Section(path, parser[name]) for name in parser.sections()}
    for name in ("library", "results", f"unit {path.stem}"):
        if name not in sections:
            raise GeneratorError(f"{path.name} lacks [{name}]")
    main = sections["library"]
    systems = ("linux", "windows")
    library = Library(
        key=path.stem,
        id=int(main.text("id")),
        title=main.text("title"),
        provider=main.text("provider"),
        capability=main.text("capability", ""),
        prefixes=main.words("prefixes", None),
        files={system: main.words(f"files.{system}") for system in systems},
        same_major=main.flag("same_major"),
        sibling={system: main.text(f"sibling.{system}", "") for system in systems},
        layouts={system: main.lines(f"layouts.{system}") for system in systems},
        wheel_folders=main.words("wheel_folders"),
        header_wheels=main.words("header_wheels"),
        header_package=main.text("header_package", ""),
        header_folder=main.text("header_folder", ""),
        markers=main.words("markers", None),
        release_suffixes=main.words("release_suffixes"),
        version=main.words("version", "none"),
        stub_text=main.text("stub_text", ""),
        stub_result=int(main.text("stub_result", "0")),
        host_pointers=main.flag("host_pointers"),
        results=read_results(path.stem, sections["results"]),
        units=[read_unit(name.split()[1], section) for name, section in sections.items() if name.startswith("unit ")],
    )
    for section in sections.values():
        section.finish()
    return library


def read_libraries() -> list[Library]:
    """Every descriptor, in the order of LibraryId."""
    return sorted((read_library(path) for path in FOLDER.glob("*.ini")), key=lambda library: library.id)
