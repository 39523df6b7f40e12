"""What an undefined word in a declaration stands for: an address space, the mark of a kernel, or a function's name."""

from __future__ import annotations

from lanelint.frontend.source.kernels import KERNEL_KEYWORDS, THREAD_WORDS
from lanelint.frontend.stubs import hints
from lanelint.frontend.stubs.sizes import hinted, hints_at
from lanelint.frontend.stubs.usage import Usage

_KERNEL = hints.Spelling("kernel", "__global__")


def meaning_of(name: str, usage: Usage, *, is_cuda: bool) -> str:
    functions = list(usage.functions_after(name))
    if marks_kernels(name, usage):
        return _KERNEL[is_cuda]
    if not functions or len(functions) < len(usage.uses(name)):
        return (hinted(name, hints.ADDRESS_SPACES) or ("", ""))[is_cuda]
    if not is_cuda:
        return ""
    if any(KERNEL_KEYWORDS.intersection(usage.header_of(each)) or _is_launched(each, usage) for each in functions):
        return ""
    is_on_device = any(THREAD_WORDS.intersection(usage.body_of(each)) for each in functions)
    return "" if hints_at(name, hints.HOST) and not is_on_device else "__host__ __device__"


def marks_kernels(name: str, usage: Usage) -> bool:
    """It stands only before functions that return nothing, and that are launched or else never called."""
    functions = list(usage.functions_after(name))
    for each in functions:
        header = usage.header_of(each)
        if "void" not in header or KERNEL_KEYWORDS.intersection(header) or "__device__" in header:
            return False
        if not _is_launched(each, usage) and any(
            usage.in_function[at] and usage[at + 1] == "(" for at in usage.uses(usage[each])
        ):
            return False
    if not functions or hints_at(name, hints.KERNEL):
        return bool(functions)
    rivals = (word for each in functions for word in usage.header_of(each) if word.isupper() and word != name)
    if hints_at(name, hints.HELPER) or any(hints_at(each, hints.KERNEL) for each in rivals):
        return False
    return any(_is_launched(each, usage) or "get_global_id" in usage.body_of(each) for each in functions)


def _is_launched(function: int, usage: Usage) -> bool:
    """`<<<` is two words, and may follow template arguments."""
    for at in usage.uses(usage[function]):
        statement = usage.text(range(at + 1, at + 30)).partition(";")[0].partition("(")[0]
        if "<< <" in statement:
            return True
    return False


def name_builder(name: str, usage: Usage, *, is_cuda: bool) -> str:
    """A macro that joins its arguments, so that different ones give different names."""
    uses = [at for at in usage.uses(name) if usage[at + 1] == "("]
    lists = [list(usage.arguments(at + 1)) for at in uses]
    is_joinable = all(len(each) == len(lists[0]) and all(len(one) == 1 for one in each) for each in lists)
    parameters = [f"a{at}" for at in range(len(lists[0]) if is_joinable else 1)]
    has_type = any(usage.is_name(at - 1) or usage[at - 1] == "*" or usage.in_function[at] for at in uses)
    header = "" if has_type else f"{_KERNEL[is_cuda]} void "
    return f"{name}({','.join(parameters)}{'' if is_joinable else ',...'})={header}{'##_##'.join(parameters)}"
