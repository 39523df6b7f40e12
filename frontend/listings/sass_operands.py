"""The registers that a SASS instruction names. An operand spans several only where that is certain."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanelint.model.assembly import Operand

_OPERAND = re.compile(r"(?:\(\*.*?\*\)|\{[^}]*\}|[^,])+")
_REGISTER = re.compile(r"(desc\[)?\b(U?R|U?P|B)(\d{1,3})\b(\.64|\.U32)?")
_NUMBER = re.compile(r"-?0x[0-9a-f]+")
_MOVES = re.compile(r"U?LD[GSLC]?U?|ST[GSL]?|ATOM[GS]?|REDG?")
_NO_RESULT = re.compile(
    r"BAR|BRA|BRXU?|JM[PX]|CALL|RET|EXIT|WARPSYNC|NANOSLEEP|DEPBAR|BSSY|BSYNC|BREAK|KILL|U[TB][A-Z]+"
)
_DOUBLES = ("DADD", "DMUL", "DFMA", "DSETP", "DMNMX")
_WIDE = ("F64", "S64", "U64")


def operands_of(mnemonic: str, flags: Sequence[str], text: str) -> tuple[tuple[Operand, ...], int]:
    """Also how many of the first are results."""
    words = [each.strip() for each in _OPERAND.findall(text) if each.strip()]
    results = _results(mnemonic, words)
    places = [at for at, each in enumerate(words) if not _is_predicate(each)]
    widths = {at: _width(mnemonic, flags, rank, is_result=at < results) for rank, at in enumerate(places)}
    is_far = "E" in flags and bool(_MOVES.fullmatch(mnemonic))
    return tuple(_operand(each, widths.get(at, 1), is_far=is_far) for at, each in enumerate(words)), results


def _is_predicate(word: str) -> bool:
    return bool(re.fullmatch(r"!?U?P[0-6T]", word))


def _results(mnemonic: str, words: Sequence[str]) -> int:
    if not words or "[" in words[0] or _NO_RESULT.fullmatch(mnemonic):
        return 0
    if _is_predicate(words[0]):
        return 1 if mnemonic in ("FCHK", "SYNCS") or "[" in "".join(words[1:2]) else 2
    carries = mnemonic.removeprefix("U") in ("IADD3", "LEA", "IMAD", "VOTE", "VOTEU", "IADD")
    return 2 if mnemonic in ("TEX", "TLD", "TLD4", "TXD") or (carries and words[1:] and _is_predicate(words[1])) else 1


def _width(mnemonic: str, flags: Sequence[str], rank: int, *, is_result: bool) -> int:
    """`rank` counts the operands that are no predicates."""
    if _MOVES.fullmatch(mnemonic):
        return 4 if "128" in flags else 2 if {"64", *_WIDE}.intersection(flags) else 1
    if mnemonic in ("LDSM", "STSM"):
        return int(flags[-1]) if flags and flags[-1] in ("2", "4") else 1
    if mnemonic in _DOUBLES or (mnemonic == "CS2R" and "32" not in flags):
        return 2
    if mnemonic.endswith("IMAD") and "WIDE" in flags:
        return 2 if rank in (0, 3) else 1
    if mnemonic in ("F2F", "F2I", "I2F", "FRND"):
        return 1 + _converts_wide(mnemonic, flags, is_result=is_result)
    if mnemonic == "HMMA" and flags[:1] in (["16816"], ["1688"]):
        sums, depth = 4 if "F32" in flags else 2, 2 if flags[0] == "16816" or "TF32" in flags else 1
        return {0: sums, 1: 2 * depth, 2: depth, 3: sums}.get(rank, 1) if "SP" not in flags else 1
    return 2 if mnemonic == "MATCH" and "U64" in flags and not is_result else 1


def _converts_wide(mnemonic: str, flags: Sequence[str], *, is_result: bool) -> bool:
    types = [each for each in flags if re.fullmatch(r"B?[FSU]\d+", each)]
    if mnemonic == "F2F":
        return len(types) == 2 and types[not is_result] == "F64"
    is_float = mnemonic == "FRND" or is_result == (mnemonic == "I2F")
    return any(each in _WIDE and each.startswith("F") == is_float for each in types)


def _operand(word: str, width: int, *, is_far: bool) -> Operand:
    """With `is_far`, an address has 64 bits unless it says otherwise."""
    names: list[str] = []
    for descriptor, file, number, suffix in _REGISTER.findall(re.sub(r"`\(.*?\)|\(\*.*", "", word)):
        is_pair = (
            descriptor
            or suffix == ".64"
            or (is_far and suffix != ".U32" and "desc" not in word and ("+UR" not in word or file == "UR"))
        )
        count = (2 if is_pair else 1) if "[" in word else width if file.endswith("R") else 1
        names += (f"{file}{int(number) + at}" for at in range(count))
    return Operand(word, tuple(names), int(word, 16) if _NUMBER.fullmatch(word) else None)
