"""Which of a function's pointers the trace may follow, and when.

A prototype does not say whether a pointer leads to one value, to an array that may be empty, or to a device. These
rules go by types and names, and where they are unsure the trace shows the address alone.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from .declarations import TOKEN, Function, Parameter, name_place
from .definitions import Definitions, Spelling, is_built_in, spelling

#: Names of arrays: plurals, apart from words that only end as they do, and their like.
MANY = re.compile(
    r"((?<![sui])(?<!lag)(?<!yte)(?<!aram)(?<!rop)s|[lL]ist|Array|_arr|Buffer|Data|Color)(_out)?$"
    r"|^(from|to|extra|kernelParams|buffer|data|result|[a-z]+Set)$"
)
#: Plurals that are one number.
ONE = re.compile(
    r"(num|pNum|nb)[A-Z]\w*|ms|pMilliseconds|\w*(Properties|Requirements|Reasons|Elements)|eccCounts|nComponents"
)
#: A pointer beside one of these may be an array.
COUNT = re.compile(r"\w*[cC]ount|nr|ndev")
#: Outputs that are written only in some states, only on a failure, or later.
SOMETIMES = re.compile(r"failIdx|[eE]rror(Node|Index)|^(id|graph|numDependencies)_out$|^pId$|_p$")
#: The parameter that says how long a string or its buffer is.
LENGTH = re.compile(r"len|length|size")
OPTION_COUNT = re.compile(r"numOptions|optionsCount")
#: Functions whose last parameter is an answer for the host, also in a library whose other numbers are on a device.
QUESTION = re.compile(r"_bufferSize")
#: Functions that write their structures rather than read them, and whose integers are all on the host.
GETTER = re.compile(r"Get(?!SizeMany)|Query|Export|Acquire|Malloc|Split|Encode|Wait")


@dataclass(frozen=True)
class Access:
    #: An enumerator of Access in src/trace/description.hpp.
    how: str
    #: The type of what is shown.
    shown: Spelling
    #: The position of the parameter that bounds a string or a list, plus one; or 0.
    bound: int = 0


def type_of(parameter: Parameter) -> Spelling:
    tokens = TOKEN.findall(parameter.declaration)
    del tokens[name_place(tokens)[0]]
    return spelling(tokens)


def string_access(function: Function, position: int, given: Spelling) -> Access | None:
    names = [parameter.name for parameter in function.parameters]
    following = function.parameters[position + 1 : position + 2]
    bounded = any(LENGTH.fullmatch(after.name) and not type_of(after).stars for after in following)
    bound = position + 2 if bounded else 0
    if given.stars + given.bracketed == 1 and (given.const or bounded):
        return Access("text" if given.const else "text_buffer", given, bound)
    if given.stars == 2 and given.const and names[position] == "options":
        counts = [place for place, name in enumerate(names, 1) if OPTION_COUNT.fullmatch(name)]
        return Access("texts", given, counts[0]) if counts else None
    if given.stars == 2 and given.const and not MANY.search(names[position]):
        return Access("text_output", given)
    return None


def may_be_array(function: Function, position: int, given: Spelling) -> bool:
    name = function.parameters[position].name
    # A CUDA array is one handle, and cudaPointerAttributes is one structure.
    word = re.search("(array|attributes)$", name.lower())
    is_named_as_type = word and word[0] in given.base.lower()
    is_plural = MANY.search(name) and not ONE.fullmatch(name) and not is_named_as_type
    neighbours = function.parameters[max(position - 1, 0) : position + 2]
    is_counted = not COUNT.fullmatch(name) and any(COUNT.fullmatch(other.name) for other in neighbours)
    return bool(given.bracketed or is_plural or is_counted)


def pointer_access(function: Function, position: int, definitions: Definitions, *, on_host: bool) -> Access | None:
    parameter = function.parameters[position]
    given = type_of(parameter)
    if given.base == "char":
        return string_access(function, position, given)
    if may_be_array(function, position, given) or SOMETIMES.search(parameter.name):
        return None
    target = Spelling(given.base, given.stars - 1, given.const)
    kind = "pointer" if target.stars else definitions.of(given.base).kind
    if kind == "struct":
        # One that is both, as for an error's details, is shown as the call has left it.
        is_output = not given.const and GETTER.search(function.name)
        return Access("output" if is_output else "input", target) if on_host else None
    is_constant = "const" in parameter.declaration.split("*")[-2]
    if kind == "unknown" or is_constant or given.base == "unsigned char":
        return None
    # Handles, enums and sizes never live on a device.
    is_data = given.base != "size_t" and (is_built_in(given.base) or re.fullmatch(r"u?int\d+_t|cu\w+", given.base))
    is_data = is_data and (target.stars > 0 or kind == "number") and not given.base.endswith("Handle")
    is_answer = position == len(function.parameters) - 1 and QUESTION.search(function.name)
    is_gotten = GETTER.search(function.name) and given.stars == 1 and "int" in given.base
    return Access("output", target) if on_host or is_answer or is_gotten or not is_data else None


def access(function: Function, position: int, definitions: Definitions, *, on_host: bool) -> Access:
    """`on_host` says that the library takes a device's memory only as void* or as a number."""
    given = type_of(function.parameters[position])
    followed = (given.stars or given.bracketed) and pointer_access(function, position, definitions, on_host=on_host)
    return followed or Access("value", given)
