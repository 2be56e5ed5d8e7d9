"""A unit's part of the trace layer: its wrappers, and the tables of src/trace/description.hpp."""

from __future__ import annotations

import configparser
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from . import GeneratorError
from .access import Access, access
from .declarations import TOKEN, Function
from .definitions import Definitions, Spelling, enumerators, members, spelling
from .descriptor import Library, Unit
from .table import Table, base_name
from .template import render

EFFECTS = Path(__file__).resolve().parent.parent / "effects.ini"
HEXADECIMAL = re.compile(r"[fF]lags?(_out)?$|[mM]ask$|^CUdeviceptr|(Handle|DevPtr|Object(_t)?)$")
UNUSED_MEMBER = re.compile(r"_*(reserved|pad|unused)", re.IGNORECASE)
#: A structure with more would crowd the rest out of its line.
MOST_MEMBERS = 32


class Tables:
    """Each entry is there once, and its users have its index."""

    def __init__(self, definitions: Definitions, extra_names: dict[str, dict[str, str]]) -> None:
        self.definitions = definitions
        self.extra_names = {definitions.of(enum): names for enum, names in extra_names.items()}
        self.names: dict[str, int] = {}
        self.name_bytes = 0
        self.type_indices: dict[str, int] = {}
        self.types: list[str] = []
        self.fields: dict[str, int] = {}
        self.lists: list[int] = []
        self.list_starts: dict[tuple[int, ...], int] = {}
        self.enumerators: list[str] = []

    def name(self, text: str) -> int:
        if text not in self.names:
            self.names[text] = self.name_bytes
            self.name_bytes += len(text) + 1
        return self.names[text]

    def field_list(self, fields: Sequence[int]) -> str:
        if tuple(fields) not in self.list_starts:
            self.list_starts[tuple(fields)] = len(self.lists)
            self.lists += fields
        return f"{self.list_starts[tuple(fields)]}, {len(fields)}"

    def parts(self, base: str) -> str:
        """The start and the count of an enum's enumerators or of a structure's members."""
        definition = self.definitions.of(base)
        if definition.kind == "enum":
            names = [(name, name) for name in enumerators(definition)]
            names += self.extra_names.get(definition, {}).items()
            self.enumerators += [f"{{{self.name(name)}, std::uint32_t({value})}}" for value, name in names]
            return f"{len(self.enumerators) - len(names)}, {len(names)}"
        shown = [(name, given) for name, given in members(definition) if not UNUSED_MEMBER.match(name)]
        if len(shown) > MOST_MEMBERS:
            return "0, 0"
        return self.field_list(
            [
                self.field(name, Access("value", given), f"offsetof({base}, {name})")
                for name, given in shown
                if given.stars or self.definitions.of(given.base).kind != "unknown"
            ]
        )

    def type(self, given: Spelling) -> int:
        is_pointer = given.stars or given.bracketed or self.definitions.of(given.base).kind == "pointer"
        spelled = "void*" if is_pointer else given.base
        if spelled not in self.type_indices:
            entry = f"type_of<{spelled}>({self.parts(spelled)})"
            self.type_indices[spelled] = len(self.types)
            self.types.append(entry)
        return self.type_indices[spelled]

    def field(self, name: str, how: Access, place: str = "") -> int:
        hexadecimal = HEXADECIMAL.search(name) or HEXADECIMAL.search(how.shown.base)
        entry = f"{self.name(name)}, {self.type(how.shown)}, {place or how.bound}, Access::{how.how}"
        return self.fields.setdefault(f"{{{entry}, {str(bool(hexadecimal)).lower()}}}", len(self.fields))


def effect_of(function: Function, effects: dict[str, str]) -> str:
    name = base_name(function.name)
    rows = (effect for patterns, effect in effects.items() if any(fnmatchcase(name, word) for word in patterns.split()))
    return next(rows, "")


def effect_values(function: Function, effect: str, index: int) -> dict[str, str]:
    """The effect's expression after copies of the arguments that it names."""
    named = set(re.findall(r"(?<![.>\w])\w+", effect))
    copies = [
        f"{parameter.declaration}; read_argument(cushim_arguments[{position}], {parameter.name}); "
        for position, parameter in enumerate(function.parameters)
        if parameter.name in named
    ]
    if not copies:
        raise GeneratorError(f"{EFFECTS.name}: '{effect}' names no parameter of {function.name}")
    return {"index": str(index), "arguments": "".join(copies), "effect": effect}


def result_of(function: Function, library: Library, tables: Tables) -> str:
    """Its field, and how it tells a failure."""
    results = library.results
    if function.result == results.type:
        place = f"offsetof({results.type}, {results.member})" if results.member else ""
        return f"{tables.field('', Access('value', Spelling(results.enum, 0, const=False)), place)}, Failure::status"
    given = spelling(TOKEN.findall(function.result))
    field = tables.field("", Access("text" if function.result == "const char*" else "value", given))
    return f"{field}, Failure::{'negative' if function.result in results.minus_one_results else 'never'}"


def trace_file(library: Library, unit: Unit, table: Table, text: str) -> dict[str, str]:
    """`text` is the unit's headers, preprocessed."""
    parser = configparser.ConfigParser(interpolation=None, delimiters=["="])
    parser.optionxform = str  # type: ignore[assignment]
    parser.read(EFFECTS, encoding="utf-8")
    effects = dict(parser[library.key]) if library.key in parser else {}
    helpers = effects.pop("include", "trace/effects.hpp")

    definitions = Definitions(text + ";".join([*table.old_types.values(), ""]))
    tables = Tables(definitions, {library.results.enum: library.results.extra_names})
    functions, effect_rows = [], []
    for index, symbol in enumerate(table.symbols):
        function = symbol.function
        parameters = [
            tables.field(parameter.name, access(function, position, definitions, on_host=library.host_pointers))
            for position, parameter in enumerate(function.parameters)
        ]
        if effect := effect_of(function, effects):
            effect_rows.append(effect_values(function, effect, index))
        row = f"{tables.name(function.name)}, {tables.field_list(parameters)}, {result_of(function, library, tables)}"
        kind = effect.partition("(")[0] or "none"
        functions.append({"index": str(index), "entry": symbol.entry, "row": f"{{{row}, Effect::{kind}}}"})

    values = {
        "key": library.key,
        "unit": unit.name,
        "helpers": helpers,
        "success": library.results.success,
        "not_ready": library.results.not_ready or library.results.success,
        "count": str(len(functions)),
        "types": ", ".join(tables.types),
        "fields": ", ".join(tables.fields),
        # C++ has no empty arrays.
        "lists": ", ".join(map(str, [*tables.lists, 0])),
        "enumerators": ", ".join([*tables.enumerators, "{}"]),
    }
    lists = {
        "macros": [{"name": name} for name in table.macros],
        "names": [{"name": name} for name in tables.names],
        "functions": functions,
        "effects": effect_rows,
    }
    return {f"{unit.name}_trace.cpp": render("trace.cpp", values, lists)}


def units_file(names: Sequence[str]) -> dict[str, str]:
    return {"trace_units.cpp": render("trace_units.cpp", {}, {"units": [{"unit": name} for name in names]})}
