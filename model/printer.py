"""The IR as text, for `lanelint ir` and for tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import assert_never

from lanelint.model import ir, walk

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
}  # fmt: skip


def format_kernel(kernel: ir.Kernel) -> str:
    arguments = ", ".join(f"{argument.type} {argument.name}" for argument in kernel.arguments)
    lines = [f"kernel {kernel.name}({arguments})"]
    for memory in kernel.objects:
        size = "unknown size" if memory.size is None else f"{memory.size} bytes"
        lines.append(f"  {memory.space.value} {memory.name}: {size}")
    return "\n".join([*lines, *_Printer().body(kernel.body, "  ")]) + "\n"


class _Printer:
    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._uses: Counter[str] = Counter()

    def _name(self, thing: object, stem: str, *, numbered: bool) -> str:
        if thing not in self._names:
            count = self._uses[stem]
            self._uses[stem] += 1
            self._names[thing] = f"{stem}{count}" if numbered else f"{stem}'{count}" if count else stem
        return self._names[thing]

    def _label(self, label: ir.Label) -> str:
        return self._name(label, "L", numbered=True)

    def _list(self, expressions: Iterable[ir.Expr]) -> str:
        return ", ".join(map(self._expression, expressions))

    def _expression(self, expression: ir.Expr) -> str:
        match expression:
            case ir.Const():
                return repr(expression.value)
            case ir.Var():
                return self._name(expression, expression.name or "%", numbered=not expression.name)
            case ir.Argument():
                return f"${expression.name}"
            case ir.Query():
                return f"{expression.ask.value}({expression.dimension})"
            case ir.Address(memory, displacement):
                return f"(&{memory.name} + {displacement})" if displacement else f"&{memory.name}"
            case ir.Offset(pointer, index, scale):
                return f"({self._expression(pointer)} + {self._expression(index)} * {scale})"
            case ir.Apply(operation, (left, right), _) if operation in _INFIX:
                return f"({self._expression(left)} {_INFIX[operation]} {self._expression(right)})"
            case ir.Apply(operation, operands, type_):
                name = type_.name if operation == "convert" else f"{operation}.{type_}"
                return f"{name}({self._list(operands)})"
        assert_never(expression)

    def _access(self, access: ir.Access) -> str:
        spaces = "|".join(dict.fromkeys(memory.space.value for memory in access.objects)) or "unknown"
        words = (
            ["volatile"] * access.volatile
            + ([f"until {access.queue.value}"] if access.queue else [])
            + [spaces, f"{access.type}x{access.count}"]
        )
        return f"{' '.join(words)} {self._expression(access.pointer)}"

    def body(self, body: list[ir.Statement], indent: str) -> Iterator[str]:
        for statement in body:
            targets = self._list(walk.outputs(statement))
            text = f"{targets} = {self._action(statement)}" if targets else self._action(statement)
            accesses = walk.accesses(statement)
            site = accesses[0].site if accesses else getattr(statement, "site", None)
            yield indent + text + (f"  ; line {site.span.line}" if site else "")
            for position, nested in enumerate(walk.bodies(statement)):
                if position and nested:
                    yield f"{indent}else"
                yield from self.body(nested, indent + "  ")

    def _action(self, statement: ir.Statement) -> str:
        operands = self._list(walk.inputs(statement))
        match statement:
            case ir.Assign():
                return operands
            case ir.Load():
                return f"load {self._access(statement.access)}"
            case ir.Store():
                return f"store {self._access(statement.access)} <- {self._list(statement.values)}"
            case ir.Atomic():
                order = " release" * statement.releases + " acquire" * statement.acquires
                head = f"atomic {statement.operation}{order} {statement.access.scope.name.lower()}"
                return f"{head} {self._access(statement.access)} <- {self._list(statement.operands) or '()'}"
            case ir.Fence() if statement.proxy:
                return f"fence proxy {statement.proxy.value}"
            case ir.Fence():
                order = " release" * statement.releases + " acquire" * statement.acquires
                return f"fence{order} {statement.scope.name.lower()} {operands}"
            case ir.Barrier():
                return f"barrier {statement.among.name.lower()} {operands}"
            case ir.Collective():
                words = statement.among.name.lower(), statement.pattern, statement.operation, operands
                return " ".join(filter(None, words))
            case ir.AsyncCopy():
                return f"copy {operands}"
            case ir.Wait():
                return f"wait {operands}"
            case ir.GlobalSync():
                return f"global sync {statement.operation} {operands}"
            case ir.Batch():
                action = f"wait for all but {operands} batches" if operands else "commit"
                return f"{action} of {statement.queue.value}" + " to read" * statement.only_reads
            case ir.NamedBarrier():
                action = (
                    " arrive" * statement.arrives + " relaxed" * (not statement.releases) + " wait" * statement.waits
                )
                return f"named barrier{action} {operands}" if statement.number else f"cluster barrier{action}"
            case ir.Signal():
                after = f" after {statement.covers.value}" if statement.covers else ""
                return f"barrier object {statement.operation}{' relaxed' * (not statement.releases)}{after} {operands}"
            case ir.Transfer():
                ends = " from" * bool(statement.source) + " to" * bool(statement.destination)
                return f"transfer{ends}{' counted on' * bool(statement.barrier)} {operands}"
            case ir.Retire():
                return "retire"
            case ir.Opaque(unread=ir.Unread() as unread):
                return f"unread{' that may synchronise' * unread.may_synchronize} ({operands})"
            case ir.Opaque():
                return f"opaque {statement.name}" if statement.operands is None else f"function of {operands}"
            case ir.Assume():
                return f"assume {operands}"
            case ir.If():
                return f"if {operands}"
            case ir.Block():
                return f"block {self._label(statement.label)}"
            case ir.Loop():
                return f"loop {self._label(statement.label)}"
            case ir.Break():
                return f"break {self._label(statement.label)}"
        assert_never(statement)
