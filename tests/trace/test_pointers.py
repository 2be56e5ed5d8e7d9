"""Which pointers the generator lets the trace follow, and what it learns of types."""

import configparser
import re
import sys
from fnmatch import fnmatchcase

import support

sys.path.insert(0, str(support.given("generator")))

from cushim_generate import declarations
from cushim_generate.access import access
from cushim_generate.definitions import Definitions, enumerators, members
from cushim_generate.table import base_name
from cushim_generate.trace_file import EFFECTS

TYPES = Definitions(
    """typedef long unsigned int size_t; typedef long int int64_t;
    typedef struct Opaque* Handle; typedef struct Other* Old [[deprecated("x")]]; typedef struct Opaque* Array;
    typedef void (*Callback)(void* data);
    typedef enum Mode_enum { FAST = (1 << 2), SLOW __attribute__((deprecated("a, b"))), } Mode; typedef Mode Alias;
    enum __attribute__((packed)) Tagged : unsigned int { ONLY };
    struct __attribute__((aligned(8))) Pair { float x, y; }; typedef struct Pair cuPair;
    typedef struct Shape_st { size_t width, *pitches; Mode mode; char name[8]; unsigned bit : 1; void (*call)(int);
        union { int a; float b; } either; struct Pair pair; const void* host; } Shape_v1;
    typedef Shape_v1 Shape; typedef Shape EdgeData;
    typedef struct Hidden Hidden; typedef Loop Loop;"""
)


def accesses(prototype, on_host=True):
    (function,) = declarations.parse(f'extern "C" int {prototype};').functions.values()
    return " ".join(access(function, at, TYPES, on_host=on_host).how for at in range(len(function.parameters)))


class Types(support.Case):
    def test_names_lead_to_their_definitions(self):
        for kind, names in {
            "number": ["size_t", "unsigned int"],
            "pointer": ["Handle", "Old", "Callback"],
            "enum": ["Mode", "Mode_enum", "Alias", "Tagged"],
            "struct": ["cuPair", "Shape"],
            "unknown": ["void", "Hidden", "Loop", "Absent"],
        }.items():
            self.assertEqual({name: TYPES.of(name).kind for name in names}, dict.fromkeys(names, kind))

    def test_enumerators_and_plain_members_are_found(self):
        self.assertEqual(enumerators(TYPES.of("Alias")), ["FAST", "SLOW"])
        self.assertEqual(
            [(name, given.base, given.stars) for name, given in members(TYPES.of("Shape"))],
            [
                ("width", "size_t", 0),
                ("pitches", "size_t", 1),
                ("mode", "Mode", 0),
                ("pair", "Pair", 0),
                ("host", "void", 1),
            ],
        )


class Pointers(support.Case):
    def test_single_values_and_strings_are_followed(self):
        for prototype, expected in {
            "f(Handle* stream, Mode* mode, size_t* bytes, void** pp)": "output output output output",
            "f(unsigned* flags, float* ms, int* numBlocks, Array* pArray)": "output output output output",
            "f(int* count)": "output",
            "fGet(const Shape* shape, Shape* filled, Shape given)": "input output value",
            "fCreate(Shape* wanted)": "input",
            "f(const char* name, const char path[], const char** pStr)": "text text text_output",
            "f(char* name, int len)": "text_buffer value",
            "f(int numOptions, const char* const* options)": "value texts",
        }.items():
            self.assertEqual(accesses(prototype), expected, prototype)

    def test_what_may_be_empty_unwritten_or_no_string_is_not(self):
        for prototype in [
            "f(Handle* nodes, void** kernelParams, void** extra, int* deviceArray, int dims[], Shape* opList)",
            "f(const Shape* desc, size_t count)",
            "fGet(EdgeData* edgeData, Mode* attributes)",
            "f(int ndev, Handle* comm)",
            "f(size_t* failIdx, Handle* phErrorNode, size_t* id_out)",
            "f(void* value, const int* given, Hidden* opaque, char* cubin, const char* const* headers)",
        ]:
            self.assertEqual(set(accesses(prototype).split()), {"value"}, prototype)

    def test_a_math_librarys_numbers_may_be_on_a_device(self):
        for prototype, expected in {
            "f(float* y, int* info, int64_t* index, cuPair* z, const Shape* s, float** A)": "value " * 5 + "value",
            "f(Handle* handle, Mode* mode, size_t* size)": "output output output",
            "fGetSize(int64_t* rows, float* y, int* n)": "value value output",
            "f_bufferSize(float* A, int* lwork)": "value output",
        }.items():
            self.assertEqual(accesses(prototype, on_host=False), expected, prototype)


class Effects(support.Case):
    def test_every_function_that_copies_allocates_or_frees_has_a_row(self):
        rows = configparser.ConfigParser(delimiters=["="])
        rows.optionxform = str
        rows.read(EFFECTS)
        wanted = re.compile(r"cu(da)?(Memcpy|MemAlloc|MemHostAlloc|HostAlloc|Malloc|MemFree|Free)")
        for key in ("cuda", "cudart"):
            if (symbols := support.given("generated") / f"{key}_symbols.def").exists():
                names = {base_name(name) for name in re.findall(r"^CUSHIM_SYMBOL\((\w+)", symbols.read_text(), re.M)}
                patterns = " ".join(rows[key]).split()
                found = {name for name in names if wanted.match(name)}
                self.assertGreater(len(found), 25)
                self.assertEqual({name for name in found if not any(fnmatchcase(name, p) for p in patterns)}, set())


if __name__ == "__main__":
    support.main()
