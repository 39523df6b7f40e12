"""What a person reads: the words of their language, assumptions, and guesses."""

import re

import pytest
from support.cases import CUDA_CASES, HARDWARE_CASES, report_on
from support.linting import check_source, lanelint

from lanelint.model.assumptions import NO_OVERLAP
from lanelint.model.findings import Finding, KernelResult, Label, Level, Report, Verdict
from lanelint.model.spans import Span
from lanelint.reports import annotations, html_report, json_report, sarif, terminal
from lanelint.rules import RULES

_OPENCL = re.compile(
    r"(?i)work-item|\bgroups?\b|\bwaves?\b|\blocal (memory|size|array)|get_(local|group|global|num)_|CLK_|OpenCL"
)
_KEPT = re.compile(r"`[^`]*`|--[\w-]+|global wave sync")  # the user's names, flags, and the name of AMD's feature
_FILES = sorted({each.path for each in (*CUDA_CASES, *HARDWARE_CASES) if each.path.suffix in (".cu", ".hip")})
_WITH_SUMMARY = (
    terminal.full,
    terminal.concise,
    annotations.github,
    html_report.render,
    json_report.render,
    sarif.render,
)
_PLACE = Span("a.cl", 1, 1, 1, 2)


def with_opencl_words(texts):
    return [each for each in texts if each and _OPENCL.search(_KEPT.sub("", each))]


@pytest.mark.parametrize("path", _FILES, ids=lambda path: path.name)
def test_no_cuda_finding_has_an_opencl_word(path):
    report, texts = report_on(path), []
    for finding in report.findings:
        texts += [finding["message"].replace(finding["guess"] or "", "")]
        texts += [finding[key] for key in ("label", "explanation", "help")]
        texts += [each["message"] for each in finding["related"]]
    assert report.kernels
    assert with_opencl_words(texts) == []


def test_no_cuda_assumption_reason_or_guess_has_an_opencl_word():
    reports = list(map(report_on, _FILES))
    texts = [text for report in reports for each in report.kernels for text in (each["reason"], *each["assumptions"])]
    texts += [each["guess"] for report in reports for each in report.findings]
    assert with_opencl_words(texts) == []


def test_the_manuals_for_cuda_have_no_opencl_word():
    manuals = [rule.for_cuda().manual for rule in RULES.values() if "```amdgcn" not in rule.manual]
    assert with_opencl_words(manuals) == []


@pytest.mark.parametrize("style", ["full", "concise", "github", "gitlab", "html", "sarif"])
def test_each_format_speaks_cuda_and_leaves_the_users_names(style):
    check_source(
        "// lanelint: --local-size 64\n__global__ void k(int *d) { __shared__ int work_group[64];\n"
        "work_group[threadIdx.x] = 1;\nd[blockIdx.x * 64 + threadIdx.x] = work_group[63 - threadIdx.x];\n}",
        name="k.cu",
    )
    out = lanelint("check", "k.cu", "--output-format", style).out
    assert "threads race on `work_group` in shared memory" in out
    text = re.sub(r'(?s)<style>.*</style>|class="[^"]*"', "", out)
    lines = [each for each in text.split("\n") if style != "sarif" or not re.search("AMD assembly|Follows every", each)]
    assert with_opencl_words(lines) == []


def assuming():
    assumptions = {"a": (NO_OVERLAP,), "b": (NO_OVERLAP, "n % 64 == 0", "there is one group")}
    return Report([KernelResult(name, _PLACE, Verdict.PROVED, None, own) for name, own in assumptions.items()])


@pytest.mark.parametrize("render", _WITH_SUMMARY)
def test_the_summary_counts_particular_assumptions(render):
    assert "2 kernels: 2 proved. 2 particular assumptions in 1 kernel. No findings." in render(assuming())


@pytest.mark.parametrize("render", [terminal.full, html_report.render])
def test_a_usual_assumption_is_stated_once(render):
    out = render(assuming())
    assert (out.count(NO_OVERLAP), out.count("n % 64 == 0")) == (1, 1)


@pytest.mark.parametrize("render", [*_WITH_SUMMARY, annotations.gitlab])
def test_a_warning_shows_its_guess(render):
    finding = Finding(
        "local-race", Level.WARNING, "a race", Label(_PLACE, "here"), guess="this rests on n=3", kernel="k"
    )
    assert "rests on n=3" in render(Report([KernelResult("k", _PLACE, Verdict.FAULTY, findings=(finding,))]))
