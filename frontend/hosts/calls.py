"""Calls in host code: those that lead to a launch are followed, and so are short ones that compute a value."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lanelint.frontend.hosts import terms
from lanelint.frontend.hosts.definitions import File, Function
from lanelint.frontend.hosts.expressions import LAMBDA, OutOfSteps
from lanelint.frontend.hosts.launches import Launch, hole
from lanelint.frontend.hosts.state import Frame, chosen, guards
from lanelint.frontend.hosts.statements import Statements
from lanelint.frontend.hosts.syntax import Node, Parameter, children, field, parameters_of, path_of, text_of
from lanelint.frontend.hosts.terms import Name, Term, build, is_a, operands_of
from lanelint.frontend.hosts.type_names import bare, deduce, is_number

_DEEPEST = 8
_LONGEST_COMPUTED = 3000  # bytes of a function that is run for its result
_STEPS_OF_COMPUTED = 800
_ASSERTS = re.compile(r"\w*(?:assert|check|assume)(?:_msg|_(eq|ne|lt|le|gt|ge))?", re.IGNORECASE)
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ENDS = re.compile(r"(\w*_)?(exit|abort)|terminate|__builtin_(trap|unreachable)", re.IGNORECASE)
_UNCHANGED = ("forward", "move", "string", "String", "string_view", "HIP_KERNEL_NAME", "__builtin_expect", "ref")
_VIEWS = ("c_str", "str", "data", "get", "begin")
_FORMATS = re.compile("format|printf|fmt", re.IGNORECASE)
_CONVERSION = re.compile(r"(%[-+ #\d.]*[hlzjt]*[a-zA-Z%]|\{\})")


class Call(NamedTuple):
    node: Node
    name: str  # without its scope and template arguments; empty if the callee is no name
    callee: Term  # of a method, its object
    receiver: Node | None  # of a method
    nodes: list[Node]  # of the arguments
    arguments: list[Term]


class Calls(Statements):
    def __init__(self, file: File, kernels: Collection[str], compiled: Collection[str], steps: int) -> None:
        super().__init__(file, compiled, steps)
        self.kernels = kernels
        self.route: Sequence[Function] = ()  # the functions that lead to a launch
        self.entered: set[Function] = set()
        self.launches: list[tuple[Launch, tuple[Function, ...]]] = []  # each with the calls that are open there
        self.options: list[Term] = []  # the texts with a compiler's options that were passed to any function
        self.holes: dict[str, Parameter] = {}
        self._members: dict[str, Term] = {}  # that were given a kernel
        self._stack: list[Function] = []
        self._depth = 0

    @abstractmethod
    def library_call(self, call: Call) -> Term | None:
        """None if it is not the runtime's."""

    @abstractmethod
    def holds_kernel(self, value: Term) -> bool: ...

    def after_call(self, call: Call, result: Term, *, was_followed: bool) -> Term:
        return result

    def stored_kernels(self) -> dict[str, Term]:
        """Those that the run has left in globals and members."""
        values = {name: self.state.values.get(cell, 0) for name, cell in self.outer_cells.items()}
        plain = {name: value for name, value in values.items() if name.isidentifier()} | self._members
        return {name: value for name, value in plain.items() if self.holds_kernel(value)}

    def assign(self, target: Node | None, value: Term) -> Term:
        if target and target.type == "field_expression" and self.holds_kernel(value):
            name = text_of(field(target, "field"))
            self._members[name] = value if self._members.get(name, value) == value else self.unknown()
        return super().assign(target, value)

    def part(self, whole: Term, key: Term) -> Term:
        """A member that holds one kernel does so in every object."""
        found = super().part(whole, key)
        return self.outer_values.get(key, found) if isinstance(key, str) and is_a(found, terms.PART) else found

    @classmethod
    def may_return_kernel(cls, function: Function) -> bool:
        return False

    @classmethod
    def hands_on(cls, function: Function, kernels: Collection[str]) -> bool:
        """Whether its callers may launch a kernel that it gives them."""
        return cls.may_return_kernel(function)

    @classmethod
    def is_always_followed(cls, function: Function) -> bool:
        return cls.may_return_kernel(function)

    def record(self, launch: Launch, *conditions: Term) -> None:
        if self.state.is_reached and not (self.is_rehearsal or self.is_computing):
            known = (*self.state.conditions, *conditions)
            self.launches.append((launch._replace(conditions=known, holes=self.holes), tuple(self._stack)))

    def start(self, function: Function, template_arguments: Sequence[Term] = ()) -> None:
        """Runs a function of whose caller nothing is known."""
        self._enter(function, template_arguments, None)

    def mention(self, instance: Term, node: Node) -> None:
        name, *arguments = operands_of(instance, terms.INSTANCE)
        for function in self.route:
            if (function.name,) == path_of(name_of(name))[-1:] and function not in self._stack:
                self.start(function, arguments)

    def call(self, node: Node) -> Term:
        function, nodes = field(node, "function"), children(field(node, "arguments"))
        if function is None:
            return self.unknown()
        if function.type == "field_expression":
            receiver, path = field(function, "argument"), path_of(text_of(field(function, "field")))
            callee = self.pointee(self.value(receiver))
        else:
            receiver = None
            callee = Name(text_of(function)) if function.type.endswith("_type") else self._callee(function)
            path = path_of(name_of(callee))
        blocks = [each for each in nodes if each.type == "compound_statement"]
        nodes = [each for each in nodes if each not in blocks]
        call = Call(node, "".join(path[-1:]), callee, receiver, nodes, self.values(nodes))
        if field(node, "arguments") and any(each.type == "ERROR" for each in (*children(node), *nodes)):
            call = call._replace(arguments=[self.unknown() for _ in nodes])
        result = self.library_call(call)
        if result is None:
            result = self._method(call) if receiver else self._standard(call, path)
        if result is None:
            result = self._other(call, path)
        for block in blocks:  # of a macro that nobody defines
            self.repeat(None, block, None)
        return result

    def _callee(self, function: Node) -> Term:
        is_plain = function.type == "identifier" and text_of(function) not in self.frame.cells
        is_variable = text_of(function) in self.outer_cells or text_of(function) in self.outer_values
        return Name(text_of(function)) if is_plain and not is_variable else self.callee(function)

    def construct(self, type_: str, arguments: Sequence[Term], node: Node) -> Term:
        name = "".join(path_of(bare(type_))[-1:])
        if name == "dim3" and len(arguments) != 1:
            return build(terms.DIM3, *[*arguments, 1, 1, 1][:3])
        if name.lower().endswith(("string", "stringstream")) and len(arguments) < 2:
            return build(terms.JOIN, *arguments)
        if len(arguments) == 1 and (name in ("dim3", "auto") or is_number(type_) or type_.endswith("*")):
            return self.convert(arguments[0], type_)
        is_braced = text_of(node).endswith("}")
        if name in ("vector", "array") and (is_braced or (name == "vector" and not arguments)):
            return (
                arguments[0]
                if len(arguments) == 1 and is_a(arguments[0], terms.LIST)
                else build(terms.LIST, *arguments)
            )
        self.forget_pointees(*arguments)
        return build(terms.CALL, Name(type_), self.unknown(), *arguments) if arguments else self.unknown()

    def _standard(self, call: Call, path: Sequence[str]) -> Term | None:
        name, arguments = call.name, call.arguments
        templates = [name_of(each) for each in operands_of(call.callee, terms.INSTANCE)[1:]]
        if is_a(call.callee, LAMBDA):
            return self._run_lambda(call.callee, call)
        if name.endswith("_cast") and len(templates) == len(arguments) == 1:
            return self.cast(arguments[0], templates[0])
        if name in ("make_unique", "make_shared") and templates:
            return self.construct(templates[0], arguments, call.node)
        if name in _UNCHANGED and len(arguments) == 1 + (name == "__builtin_expect"):
            return arguments[0]
        if name in ("min", "max") and len(arguments) == 2:
            return build(name, *arguments)
        if name in ("ceil", "ceilf", "floor", "floorf") and len(arguments) == 1:
            rounded = math.ceil if name.startswith("ceil") else math.floor
            return (
                float(rounded(arguments[0]))
                if isinstance(arguments[0], int | float)
                else build(terms.REAL, name, *arguments)
            )
        if _ENDS.fullmatch(name) and len(arguments) < 2:
            self.leave()
            return self.unknown()
        if arguments and (match := _ASSERTS.fullmatch(name)) and self._assume(match[1], arguments):
            return self.unknown()
        if name and (name == "dim3" or is_number("::".join(path)) or name in ("vector", "array")):
            return self.construct(name_of(call.callee), arguments, call.node)
        return self._text(call)

    def _assume(self, relation: str | None, arguments: Sequence[Term]) -> bool:
        condition = build(_RELATIONS[relation.lower()], *arguments[:2]) if relation and arguments[1:] else arguments[0]
        is_condition = isinstance(condition, bool) or is_a(condition, *terms.COMPARISONS, *terms.LOGIC)
        if is_condition:
            self.state = self.state.given(condition)
        return is_condition

    def _text(self, call: Call) -> Term | None:
        name, arguments = call.name, call.arguments
        if name.replace("_", "").lower() == "tostring" and len(arguments) == 1:
            return build(terms.JOIN, *arguments)
        if name in ("strcpy", "strcat") and len(arguments) == 2:
            return self.assign(call.nodes[0], build(terms.JOIN, *arguments[name == "strcpy" :]))
        at = {"format": 0, "sprintf": 1, "snprintf": 2, "sprintf_s": 2}.get(name)
        if at is None and arguments and "-D" in (terms.literal(arguments[0]) or "") and _FORMATS.search(name):
            at = 0  # a project's own, whose body only hands its arguments on
        if at is None or len(arguments) <= at or (pattern := terms.literal(arguments[at])) is None:
            return None
        rest, parts = iter(arguments[at + 1 :]), list[Term]()
        for position, piece in enumerate(_CONVERSION.split(pattern)):
            is_literal = position % 2 == 0 or piece == "%%"
            value = piece.replace("%%", "%") if is_literal else next(rest, self.unknown())
            parts.append(value if is_literal or re.fullmatch(r"%[hlzjt]*[dius]|\{\}", piece) else self.unknown())
        if at:
            self.assign(call.nodes[0], build(terms.JOIN, *parts))
        return self.unknown() if at else build(terms.JOIN, *parts)

    def _method(self, call: Call) -> Term | None:
        whole, arguments = call.callee, call.arguments
        if (
            call.name in _VIEWS
            and not arguments
            and (terms.is_text(whole) or is_a(whole, terms.LIST) or self.holds_kernel(whole))
        ):
            return whole
        if call.name == "size" and is_a(whole, terms.LIST) and not arguments:
            return len(operands_of(whole, terms.LIST))
        if call.name == "append" and len(arguments) == 1:
            return self.assign(call.receiver, build(terms.JOIN, whole, *arguments))
        if call.name in ("push_back", "emplace_back") and len(arguments) == 1:
            items = operands_of(whole, terms.LIST)
            longer = build(terms.LIST, *items, *arguments) if is_a(whole, terms.LIST) else None
            return self.assign(call.receiver, longer or build(terms.APPENDED, whole, *arguments))
        return None

    def _other(self, call: Call, path: Sequence[str]) -> Term:
        parent, result = call.node.parent, None
        is_discarded = parent is not None and parent.type == "expression_statement"
        is_on_route = any(each.name == call.name for each in self.route)
        leads_on = is_on_route or any(map(self.holds_kernel, call.arguments))
        has_variables = any(text_of(each) in self.frame.cells for each in call.nodes) or self.outer_cells
        is_of_interest = leads_on or (not call.receiver and (has_variables or not is_discarded))
        declared = self.declarations(call, path) if is_of_interest else []
        function = self._definition(call, declared) if self._depth < _DEEPEST else None
        if function and (leads_on or self.is_always_followed(function)):
            result = self._enter(function, operands_of(call.callee, terms.INSTANCE)[1:], call)
        elif function and not is_discarded:
            result = self._computed(function, call)
        was_followed = result is not None
        if not was_followed:
            self._unseen_effects(call, declared, is_discarded=is_discarded)
        # The arguments of a call say more than a result of which nothing is known, as a file's name does.
        if result is None or not _is_informative(result):
            receiver = build(terms.PART, call.callee, text_of(field(field(call.node, "function"), "field")))
            callee = receiver if call.receiver else call.callee
            varies = was_followed or is_discarded or not (call.arguments or call.receiver)
            result = build(terms.CALL, callee, *call.arguments, *([self.unknown()] if varies else []))
        return self.after_call(call, result, was_followed=was_followed)

    def declarations(self, call: Call, path: Sequence[str]) -> list[Function]:
        if not path or path[0] == "std" or not call.name.isidentifier():
            return []
        return [each for each in self.frame.file.program.functions(path) if each.takes(len(call.arguments))]

    def _definition(self, call: Call, declared: Sequence[Function]) -> Function | None:
        """None if it is not clear which overload is meant."""
        defined = [each for each in declared if each.body]
        for function in self.route:
            names = [each.name for each in function.parameters]
            others = (each for each in defined if not each.is_same_as(function))
            is_plain = all([inner.name for inner in each.parameters] == names for each in others)
            is_visible = any(each.is_same_as(function) or not each.body for each in declared)
            fits = function.name == call.name and function.takes(len(call.arguments)) and function not in self._stack
            if (
                fits
                and is_visible
                and is_plain
                and not function.is_specialised
                and (function.scope or not call.receiver)
            ):
                return function
        bodies = {text_of(each.body) for each in defined}
        is_clear = len(bodies) == 1 and not any(each.is_specialised or each in self._stack for each in defined)
        return defined[0] if is_clear and not (call.receiver and not defined[0].scope) else None

    def _computed(self, function: Function, call: Call) -> Term | None:
        if function.node.end_byte - function.node.start_byte > _LONGEST_COMPUTED:
            return None
        before, flags = self.state.given(True), (self.is_computing, self.is_rehearsal)
        spare = max(self.steps - _STEPS_OF_COMPUTED, 0)
        self.steps, self.is_computing = self.steps - spare, True
        try:
            return self._enter(function, operands_of(call.callee, terms.INSTANCE)[1:], call)
        except OutOfSteps:
            self.state = before
            return None
        finally:
            self.steps += spare
            self.is_computing, self.is_rehearsal = flags

    def _unseen_effects(self, call: Call, declared: Sequence[Function], *, is_discarded: bool) -> None:
        for each in call.arguments:
            if is_a(each, LAMBDA):  # a dispatch macro, or an algorithm
                self._run_lambda(each, None)
        self.forget_pointees(*call.arguments)
        for at, (node, value) in enumerate(zip(call.nodes, call.arguments, strict=False)):
            if (cell := self.frame.cells.get(text_of(node))) is None or not (type_ := self.types[cell]):
                continue
            parameters = [each.parameters[at] for each in declared if at < len(each.parameters)]
            is_array = type_.endswith("*") and (is_a(value, terms.LIST, terms.WITH) or terms.is_text(value))
            is_written = any((each.is_reference or is_array) and not each.is_const for each in parameters)
            # With no declaration, a zero or an array is taken to wait for a result.
            may_be_result = not declared and (value == 0 or (is_array and is_a(value, terms.LIST, terms.WITH)))
            if (is_written or may_be_result) and not type_.startswith("const") and not self.holds_kernel(value):
                self.forget(node)
        if call.receiver and is_discarded and not self.holds_kernel(call.callee):
            self.forget(call.receiver)
        for name, cell in self.outer_cells.items() if declared else ():
            if name.isidentifier() and not self.holds_kernel(self.state.values.get(cell, 0)):
                self.store(cell, self.unknown())

    def _enter(self, function: Function, templates: Sequence[Term], call: Call | None) -> Term:
        types = [self.type_of(each) for each in call.nodes] if call and function.template_parameters else []
        stated = re.search(r"<([^<>]*)>::\w+$", name_of(call.callee)) if call else None
        caller = self.frame
        self.entered.add(function)
        self._stack.append(function)
        try:
            with self.inside(Frame(function.file, function.scope, ChainMap())):
                of_class = stated[1].split(",") if stated and not function.is_specialised else []
                self._bind_templates(function.class_parameters, list(map(_word, of_class)), {})
                names = [each.name for each in function.template_parameters]
                deduced: dict[str, str] = {}
                for parameter, type_ in zip(function.parameters, types, strict=False):
                    deduced = deduce(parameter.type, type_, names) | deduced
                self._bind_templates(function.template_parameters, templates, deduced)
                return self._run_body(function.parameters, function.body, call, caller, function.result_type)
        finally:
            self._stack.pop()

    def _bind_templates(self, parameters: list[Parameter], given: Sequence[Term], deduced: dict[str, str]) -> None:
        for at, parameter in enumerate(parameters):
            if parameter.is_pack:
                value = build(terms.PACK, *given[at:]) if given[at:] else self.unknown()
            elif at < len(given):
                value = given[at]
            elif parameter.name in deduced:
                value = _word(deduced[parameter.name])
            elif parameter.default:
                value = self.value(parameter.default)
            else:
                value = Name(hole(parameter.name))
                self.holes[hole(parameter.name)] = parameter._replace(default=None)
            self.declare(parameter.name, value)

    def _run_body(
        self, parameters: list[Parameter], body: Node | None, call: Call | None, caller: Frame, result_type: str
    ) -> Term:
        arguments = call.arguments if call else []
        for at, parameter in enumerate(parameters):
            node = call.nodes[at] if call and at < len(call.nodes) == len(arguments) else None
            type_ = self.type_name(parameter.type)
            is_shared = parameter.is_reference or (
                type_.endswith("*") and at < len(arguments) and is_a(arguments[at], terms.LIST)
            )
            if parameter.is_pack:
                self.declare(parameter.name, build(terms.PACK, *arguments[at:]) if call else self.unknown())
            elif is_shared and not parameter.is_const and text_of(node) in caller.cells:
                self.frame.cells[parameter.name] = caller.cells[text_of(node)]
            elif at < len(arguments):
                self.declare(parameter.name, arguments[at], f"const {type_}" if parameter.is_const else type_)
                if is_shared and not parameter.is_const and not self.holds_kernel(arguments[at]):
                    with self.inside(caller):
                        self.forget(node)
            else:
                value = self.value(parameter.default) if call else self.unknown(is_parameter=True)
                self.declare(parameter.name, value, f"const {type_}" if parameter.is_const else type_)
        self._depth += 1
        try:
            self.run(body)
        finally:
            self._depth -= 1
        ends = [each for each in (*self.frame.returns, (self.state, self.unknown())) if each[0].is_reached]
        if not ends:
            return self.unknown()
        states = [state for state, _ in ends]
        tests = [self.unknown() if each is True else each for each in guards(states)[1]]
        self.state = self.merge(states)
        return self.convert(chosen(tests, [value for _, value in ends]), result_type)

    def _run_lambda(self, closure: Term, call: Call | None) -> Term:
        node, frame = self.lambdas[int(str(operands_of(closure, LAMBDA)[0]))]
        if self._depth >= 2 * _DEEPEST or "__device__" in text_of(node).partition("{")[0]:
            return self.unknown()
        declarator, caller, before = field(node, "declarator"), self.frame, self.state.given(True)
        with self.inside(Frame(frame.file, frame.scope, frame.cells.new_child())):
            templates = operands_of(call.callee, terms.INSTANCE)[1:] if call else ()
            self._bind_templates(parameters_of(field(node, "template_parameters")), templates, {})
            result = self._run_body(
                parameters_of(field(declarator, "parameters")), field(node, "body"), call, caller, ""
            )
        if call is None:  # it may run any number of times, or later
            after, self.state = self.state, before
            for cell in sorted(cell for cell, value in before.values.items() if after.values.get(cell) != value):
                self.store(cell, self.unknown())
        return result


def name_of(term: Term) -> str:
    """Of a function, template or type."""
    (term, *_) = operands_of(term, terms.INSTANCE) or (term,)
    return term.text if isinstance(term, Name) else ""


def _word(text: str) -> Term:
    return int(text) if text.strip().isdecimal() else Name(text.strip())


def _is_informative(result: Term) -> bool:
    if terms.is_text(result):
        return any(isinstance(each, str) and each.strip() for each in terms.subterms(result))
    return not isinstance(result, terms.Unknown)
