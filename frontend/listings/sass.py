"""SASS as `cuobjdump -sass`, `nvdisasm` and CuAssembler print it, from sm_70 on."""

from __future__ import annotations

import re
from pathlib import Path

from lanelint.frontend.listings.sass_operands import operands_of
from lanelint.frontend.listings.unit import Unit
from lanelint.frontend.preprocessor.tokens import Comment
from lanelint.frontend.source.text import start_of
from lanelint.model.assembly import Control, Instruction, Routine
from lanelint.model.spans import Site, SourceError, Span

_OLDEST = 70
_ENDS = ("EXIT", "RET", "KILL")
_INSTRUCTION = re.compile(
    r"\s*(?:\[(?:[-\w]+:)?B(?P<waits>[-0-5]{6}):R(?P<read>[-0-5]):W(?P<write>[-0-5]):(?P<yields>[-Y]):S(?P<stall>\d\d)\])?"
    r"\s*(?:/\*(?P<address>[0-9a-f]{4,})\*/)?\s*"
    r"(?P<text>(?:@(?P<guard>!?U?P[0-6T])\s+)?(?P<opcode>[A-Z][A-Z0-9_]*(?:\.\w+)*)(?P<operands>[^;]*));"
    r"\s*(?P<encoding>/\* 0x[0-9a-f]{16} \*/)?\s*(?://.*)?"
)
_HIGH_WORD = re.compile(r"\s*/\* (0x[0-9a-f]{16}) \*/\s*")
_FUNCTION = re.compile(r"\s*(?:Function : |\.section\s+\.text\.)([^\s,]+).*")
_ARCHITECTURE = re.compile(r"(?:code for |\.target\s+|arch = )(sm_(\d+)[af]?)\b|EF_CUDA_SM(\d+)")
_REGISTERS = re.compile(r"SHI_REGISTERS=(\d{1,3})")
_SHARED = re.compile(r"^\.nv\.shared\.(\S+):\s+\.zero\s+(\d{1,9})", re.MULTILINE)
_RESERVED_FROM, _RESERVED = 90, 1024  # from this architecture on, the section includes the system's own bytes
_SOURCE = re.compile(r'\s*//## File "(.*?)", line (\d{1,9}).*')
_LABEL = re.compile(r"\s*([\w.$]+):\s*")
_OTHER = re.compile(
    r"\s*(?:$|//|#|\.|/\*[0-9a-f]+\*/\s*\.|code for |Fatbin |=====|\w[\w ]* = |compressed|identifier|member )"
)
_TARGETS = re.compile(r"`\(([^)]+)\)|BRANCH_TARGETS ([^\"]+)")


def parse_sass(file: str, text: str) -> Unit:
    reader = _Reader(file)
    for number, line in enumerate(text.split("\n"), 1):
        reader.add(line, Span(file, number, 1, number, len(line) + 1))
    reader.close()
    routines = [each for each in reader.routines if each.instructions or each.error]
    if not any(each.instructions for each in routines):
        raise next((each.error for each in routines if each.error), SourceError("the file has no SASS", start_of(file)))
    shared = dict(_SHARED.findall(text))
    for each in routines:
        each.local_bytes = max(int(shared.get(each.name, 0)) - _RESERVED * (each.generation >= _RESERVED_FROM), 0)
    return Unit(routines, reader.comments, {file: text})


class _Reader:
    def __init__(self, file: str) -> None:
        self.routines: list[Routine] = []
        self.comments: list[Comment] = []
        self._fragment = Path(file).stem
        self._architecture = "", 0
        self._open: Routine | None = None
        self._places: dict[str | int, int] = {}  # of its labels and addresses
        self._source = ""
        self._is_data = False  # the section

    def add(self, line: str, span: Span) -> None:
        if (remark := line.find("//")) >= 0 and "lanelint" in line:
            self.comments.append(Comment(line[remark:], span, not line[:remark].strip()))
        if named := _ARCHITECTURE.search(line):
            number = int(named[2] or named[3])
            self._architecture = (
                self._architecture
                if number == self._architecture[1] and not named[1]
                else (named[1] or f"sm_{number}", number)
            )
        if function := _FUNCTION.fullmatch(line):
            self._start(Routine(function[1], span, has_ids=True))
        elif line.lstrip().startswith((".section\t", ".section ", "Fatbin ptx")):
            self.close()
            self._is_data = True
        elif line.lstrip().startswith("Fatbin elf"):
            self._is_data = False
        elif not self._is_data:
            self._in_code(line, span)

    def _start(self, routine: Routine) -> Routine:
        self.close()
        self.routines.append(routine)
        self._open, self._places, self._source, self._is_data = routine, {}, "", False
        return routine

    def _in_code(self, line: str, span: Span) -> None:
        is_known = _OTHER.match(line) and not _LABEL.fullmatch(line)
        if is_known and not self._open:
            return
        routine = self._open or self._start(Routine(self._fragment, span))
        if source := _SOURCE.fullmatch(line):
            self._source = f"{source[1]}:{source[2]}"
        elif count := _REGISTERS.search(line):
            routine.registers = int(count[1])
        elif label := _LABEL.fullmatch(line):
            self._places[label[1]] = len(routine.instructions)
        elif (word := _HIGH_WORD.fullmatch(line)) and routine.instructions:
            routine.instructions[-1].control = Control.of(int(word[1], 16))
        elif not is_known and (match := _INSTRUCTION.fullmatch(line)):
            self._places |= {int(match["address"], 16): len(routine.instructions)} if match["address"] else {}
            routine.instructions.append(self._instruction(match, span))
        elif not is_known:
            routine.error = routine.error or SourceError("this is no SASS instruction, label or directive", span)

    def _instruction(self, match: re.Match[str], span: Span) -> Instruction:
        mnemonic, *flags = match["opcode"].split(".")
        site = Site(span._replace(column=match.start("text") + 1, end_column=match.end("text") + 1))
        operands, results = operands_of(mnemonic, flags, match["operands"])
        instruction = Instruction(
            mnemonic, operands, dict.fromkeys(flags, 1), site, results=results, source=self._source
        )
        instruction.guard = "" if match["guard"] in (None, "PT", "UPT") else match["guard"]
        if match["waits"]:
            write, read = (None if match[each] == "-" else int(match[each]) for each in ("write", "read"))
            waits = frozenset(int(each) for each in match["waits"] if each != "-")
            instruction.control = Control(int(match["stall"]), match["yields"] == "Y", write, read, waits)
        return instruction

    def close(self) -> None:
        routine, self._open = self._open, None
        if not routine:
            return
        routine.processor, routine.generation = self._architecture
        if 0 < routine.generation < _OLDEST:
            routine.error = SourceError(
                f"SASS is read from sm_{_OLDEST} on, and this is for {routine.processor}", routine.span
            )
        bare = [each.site.span.line for each in routine.instructions if not each.control]
        if len(bare) == len(routine.instructions):
            routine.gaps.append("the listing has no control bits, so its waits are not checked; use nvdisasm -hex")
        elif bare:
            routine.gaps.append(f"line {bare[0]} has no control bits, so waits across it are not checked")
        elif routine.has_ids and not any(each.mnemonic in _ENDS and not each.guard for each in routine.instructions):
            routine.gaps.append("the function has no end, so the listing may be cut short")
        used = (
            int(name[1:])
            for each in routine.instructions
            for operand in each.operands
            for name in operand.registers
            if name[0] == "R"
        )
        routine.registers = routine.registers or max(used, default=0) + 1
        for at, instruction in enumerate(routine.instructions):
            instruction.successors = self._successors(routine, at)

    def _successors(self, routine: Routine, at: int) -> tuple[int, ...]:
        instruction, end = routine.instructions[at], len(routine.instructions)
        mnemonic, operands = instruction.mnemonic, instruction.operands
        is_conditional = instruction.guard or any(re.fullmatch(r"!?U?P\d", each.text) for each in operands)
        following = (at + 1,) * bool(
            is_conditional or mnemonic == "CALL" or {"DIV", "CONV"} & set(instruction.modifiers)
        )
        if mnemonic in _ENDS or (mnemonic == "BPT" and "TRAP" in instruction.modifiers):
            return (*following, end)
        if mnemonic not in ("BRA", "BRX", "BRXU", "JMP", "JMX", "CALL"):
            return (at + 1,)
        named = (
            name
            for label, names in _TARGETS.findall(",".join(each.text for each in operands))
            for name in (label or names).split(",")
        )
        keys: list[str | int] = [*named] or [
            each.value
            for each in operands[-1:]
            if each.value is not None and mnemonic in ("BRA", "CALL") and "ABS" not in instruction.modifiers
        ]
        targets = [self._places[each] for each in keys if each in self._places]
        if not targets and mnemonic != "CALL":
            routine.gaps.append(f"where the branch on line {instruction.site.span.line} leads is not known")
        return (*following, *targets) or (end,)
