"""List the rules, or explain one."""

from __future__ import annotations

import argparse

from lanelint.model.spans import unknown_name
from lanelint.rules import RULES, Rule


def configure(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("name", nargs="?", metavar="NAME")
    choice.add_argument("--all", action="store_true", help="explain every rule")
    choice.add_argument("--assumptions", action="store_true", help="explain what is assumed of a kernel's caller")


def _page(rule: Rule) -> str:
    return f"# {rule.name}\n\n{rule.manual}"


def run(flags: argparse.Namespace) -> int:
    if flags.all:
        print("\n".join(map(_page, RULES.values())), end="")
    elif flags.assumptions:
        from lanelint.analysis.contract.clauses import manual  # the analysis is slow to import

        print(manual(), end="")
    elif flags.name is None:
        print("\n".join(f"{rule.name:{max(map(len, RULES))}}  {rule.summary}" for rule in RULES.values()))
    elif flags.name in RULES:
        print(_page(RULES[flags.name]), end="")
    else:
        raise unknown_name("rule", flags.name, RULES, "`lanelint rule` lists them")
    return 0
