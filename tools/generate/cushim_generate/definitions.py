"""What the names of types stand for, from all of a unit's preprocessed text.

That text has the system's headers too, which declarations.py cannot parse. So this finds typedefs, enums and structures
by their form, and a name that it cannot follow is simply unknown.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from .declarations import BUILT_IN, IDENTIFIER, QUALIFIERS, TOKEN, outer, split_at, without_attributes

ARGUMENTS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
ATTRIBUTE = rf"(?:\s*(?:(?:__attribute__|__declspec|alignas)\s*{ARGUMENTS}|\[\[[^\]]*\]\]))*"
ALIAS = re.compile(rf"\btypedef\s+([\w\s*]+?[\s*])(\w+){ATTRIBUTE}\s*;")
CALLBACK = re.compile(r"\btypedef\s[\w\s*]+\([^*;]*\*\s*(\w+)\s*\)\s*\(")
HEAD = re.compile(rf"\b(typedef\s+)?(enum|struct)\b{ATTRIBUTE}\s*(\w*)\s*(?::\s*(?:unsigned|int|\w+_t)[\w\s]*)?\{{")
TAIL = re.compile(rf"{ATTRIBUTE}\s*(\w+)")
BRACE = re.compile(r"[{}]")


@dataclass(frozen=True)
class Spelling:
    """A type as a declaration writes it: `const struct X* const*` has the base X and two stars."""

    base: str
    stars: int
    #: Whether the base is const.
    const: bool
    #: Arrays and functions, of which nothing else is read.
    bracketed: bool = False


@dataclass(frozen=True)
class Definition:
    kind: Literal["number", "pointer", "enum", "struct", "unknown"]
    #: The text between an enum's or a structure's braces.
    body: str = ""


def spelling(tokens: list[str]) -> Spelling:
    """Of a declaration without its name."""
    head = list(takewhile(lambda token: token not in "*[(", tokens))
    base = " ".join(token for token in head if token not in QUALIFIERS)
    return Spelling(base, tokens.count("*"), "const" in head, bracketed="[" in tokens or "(" in tokens)


def is_built_in(base: str) -> bool:
    return set(base.split()) <= BUILT_IN


def enumerators(definition: Definition) -> list[str]:
    return [piece[0] for piece in split_at(without_attributes(TOKEN.findall(definition.body)), ",") if piece]


def members(definition: Definition) -> list[tuple[str, Spelling]]:
    """The plain data members: no array, bit field, union or function, and nothing after a function's body."""
    found = []
    for tokens in split_at(without_attributes(TOKEN.findall(definition.body)), ";"):
        if not tokens or {tokens[index] for index in outer(tokens)} & {"(", "[", "{", ":", "=", "static", "union"}:
            continue
        first, *others = split_at(tokens, ",")
        shared = [token for token in first[:-1] if token != "*"]
        for declarator in [first, *(shared + other for other in others)]:
            if len(declarator) > 1 and IDENTIFIER.fullmatch(declarator[-1]):
                found.append((declarator[-1], spelling(declarator[:-1])))
    return found


class Definitions:
    def __init__(self, text: str) -> None:
        self.aliases = {name: target for target, name in ALIAS.findall(text)}
        self.defined = dict.fromkeys(CALLBACK.findall(text), Definition("pointer"))
        for head in HEAD.finditer(text):
            depth = 1
            for brace in BRACE.finditer(text, head.end()):
                depth += 1 if brace[0] == "{" else -1
                if depth == 0:
                    definition = Definition("enum" if head[2] == "enum" else "struct", text[head.end() : brace.start()])
                    tail = TAIL.match(text, brace.end()) if head[1] else None
                    self.defined.update({name: definition for name in (head[3], tail and tail[1]) if name})
                    break

    def of(self, base: str) -> Definition:
        seen = set()
        while base in self.aliases and base not in self.defined and base not in seen:
            seen.add(base)
            target = spelling(TOKEN.findall(self.aliases[base]))
            if target.stars:
                return Definition("pointer")
            base = target.base
        return self.defined.get(base) or Definition("number" if is_built_in(base) and base != "void" else "unknown")
