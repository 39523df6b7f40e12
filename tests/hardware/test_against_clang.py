"""What lanelint takes for granted about AMD's compiler and OpenCL's header, put to clang itself."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from clang import cindex
from support.linting import check_source, lanelint
from support.replaying import replay_source

from lanelint.frontend.builtins import find_builtin
from lanelint.frontend.builtins.amd_catalogue import signatures

CLANG = shutil.which("clang-19")
needs_clang = pytest.mark.skipif(not CLANG, reason="clang-19 is not installed")
ELEMENTS = {"_Bool": "bool", "_Float16": "half", "__fp16": "storage_half", "__bf16": "bfloat"}


def clang(*words, source=""):
    return subprocess.run([CLANG, *words], input=source, capture_output=True, text=True, check=True).stdout


def compiled(source, *flags, processor="gfx942"):
    target = "-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}", "-nogpulib"
    return clang(*target, "-x", "cl", "-O2", "-S", *flags, "-", "-o", "-", source=source)


def described(type_):
    if type_.spelling == "__amdgpu_buffer_rsrc_t":
        return "resource", 1, False
    type_ = type_.get_canonical()
    if "VECTOR" in type_.kind.name:
        return described(type_.element_type)[0], type_.element_count, type_.kind.name == "EXTVECTOR"
    name = type_.spelling.replace("unsigned ", "u").replace("long long", "long")
    return ELEMENTS.get(name, name), 1, False


def test_each_amd_builtin_has_the_result_that_libclang_gives_it():
    source = "".join(f"void f{at}() {{ {name}(); }}\n" for at, name in enumerate(signatures()))
    flags = ["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-ferror-limit=0"]
    unit = cindex.Index.create().parse("all.c", flags, [("all.c", source)])
    named = (each.referenced for each in unit.cursor.walk_preorder() if each.referenced is not None)
    functions = {each.spelling: each for each in named if each.spelling in signatures()}
    assert {name: described(each.result_type) for name, each in functions.items()} == {
        name: (each.element, each.length, each.is_ext_vector) for name, each in signatures().items()
    }
    unmodelled = [name for name, each in signatures().items() if each.kind in ("own_lane", "any_lane")]
    takes_pointer = [name for name in unmodelled if re.search(r"\*[,)]|rsrc", functions[name].type.spelling)]
    assert sorted(takes_pointer) == ["__builtin_amdgcn_is_private", "__builtin_amdgcn_is_shared"]
    assert [name for name in signatures() if not find_builtin(name)] == []


@needs_clang
def test_every_sub_group_function_in_the_header_is_known():
    header = Path(clang("-print-resource-dir").strip(), "include", "opencl-c.h").read_text(encoding="utf-8")
    names = set(re.findall(r"\b((?:get_|intel_)?sub_group_\w+)\(", header))
    assert len(names) > 100
    video = ("intel_sub_group_avc", "intel_sub_group_ime")
    assert [name for name in names if not name.startswith(video) and not find_builtin(name)] == []


@needs_clang
def test_bit_fields_are_those_that_clang_folds():
    operands = [(0x9E3779B9, start, width) for start in (0, 5, 28, 37) for width in (0, 1, 8, 31)]
    calls = [f"__builtin_amdgcn_{sign}bfe{each}" for sign in "us" for each in operands]
    stores = "".join(f"out[{at}] = {call};" for at, call in enumerate(calls))
    source = f"kernel void k(global volatile int *out) {{ {stores} }}"
    folded = re.findall(r"store volatile i32 (-?\d+)", compiled(source, "-emit-llvm"))
    replayed = replay_source(source, (1,), (1,), {"out": np.zeros(len(calls), np.int32)})
    assert replayed.buffers["out"].tolist() == list(map(int, folded))


@needs_clang
@pytest.mark.parametrize("attribute", ["", "reqd_work_group_size(512, 1, 1)", "amdgpu_flat_work_group_size(1, 512)"])
def test_a_group_may_be_as_large_as_the_compiler_allows(attribute):
    source = f"__attribute__(({attribute})) kernel void k(global int *out) {{ out[get_global_id(0)] = 1; }}"
    limit = re.search(r"\.max_flat_workgroup_size: (\d+)", compiled(source))[1]
    assert check_source(source, "--target", "gfx942", "--local-size", limit).rules == []
    expected = ["launch-size"] if int(limit) < 512 else []
    assert check_source(source, "--target", "gfx942", "--local-size", 512).rules == expected
    assert check_source(source, "--target", "sm_90", "--local-size", 512).rules == []


EXCHANGE = """kernel void k(SPACE int *t, global int *out) {
    int i = __builtin_amdgcn_workitem_id_x();
    t[i] = i;
    FENCE;
    __builtin_amdgcn_s_barrier();
    out[i] = t[i ^ 64];
}"""


@needs_clang
@pytest.mark.parametrize("processor", ["gfx906", "gfx1030", "gfx1200"])
def test_the_waits_that_clang_makes_of_a_fence_finish_just_its_memory(processor):
    def waits_for(space):
        fence = '__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup")'
        listing = compiled(EXCHANGE.replace("SPACE", space).replace("FENCE", fence), processor=processor)
        between = re.search(r"(?:ds_write|ds_store|global_store)(.*?)s_barrier", listing, re.DOTALL)[1]
        return "\\n".join(re.findall(r"s_wait.*", between))

    def verdicts(space, waits):
        source = EXCHANGE.replace("SPACE", space).replace("FENCE", f'__asm volatile("{waits}")')
        return check_source(source, "--target", processor, "--local-size", 128, "--num-groups", 1).verdicts

    assert verdicts("local", waits_for("local")) == verdicts("global", waits_for("global")) == ["proved"]
    assert verdicts("global", waits_for("local")) == verdicts("local", waits_for("global")) == ["tested"]


@needs_clang
def test_an_atomic_has_the_scope_that_clang_gives_it():
    calls = [f"__hip_atomic_fetch_add(p, 1, __ATOMIC_RELAXED, {scope})" for scope in range(1, 6)]
    calls += [f"__scoped_atomic_fetch_add(p, 1, __ATOMIC_RELAXED, {scope})" for scope in range(5)]
    source = f"__attribute__((global)) void k(int *p) {{ {'; '.join(calls)}; }}"
    flags = "-x", "hip", "--offload-arch=gfx942", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-S", "-emit-llvm"
    updates = re.findall("atomicrmw.*", clang(*flags, "-", "-o", "-", source=source))
    scopes = {"singlethread": "item", "wavefront": "wave", "workgroup": "group"}
    expected = [next((scopes[name] for name in scopes if name in each), "device") for each in updates]
    Path("k.hip").write_text(source, encoding="utf-8")
    assert len(expected) == len(calls)
    assert re.findall(r"atomic add (\w+)", lanelint("ir", "k.hip").out) == expected


@needs_clang
@pytest.mark.parametrize("processor", ["gfx90a", "gfx90c", "gfx1151"])
def test_hip_has_the_macros_of_amds_compiler(processor):
    flags = "-x", "hip", f"--offload-arch={processor}", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-dM", "-E", "-"
    listing = clang(*flags)
    macros = re.findall(r"#define (__(?:AMD|amdgcn|GFX|gfx|HIP|HAS_)\w*) (.+)", listing)
    tests = [
        f"{name} == {value}" if value.isdecimal() else f"sizeof({name}) == sizeof({value})" for name, value in macros
    ]
    source = f"__global__ void k(int *out) {{ static_assert({' && '.join(tests)}); out[threadIdx.x] = 1; }}"
    chosen = () if processor == "gfx90a" else ("-D", f"__{processor}__")
    assert len(macros) > 10
    (kernel,) = check_source(source, *chosen, name="k.hip").kernels
    assert kernel["verdict"] == "proved"
    assert not any(name in text for name, _ in macros for text in kernel["assumptions"])
