"""Damaged and oversized input for the parsers that read whole projects."""

import os
import random

import pytest
from support.linting import check_source

from lanelint.frontend.cuda.ptx import Ptx, lower_ptx
from lanelint.frontend.hosts.cuda import CudaLaunches
from lanelint.frontend.lowering.builder import Builder
from lanelint.frontend.lowering.values import registers, scalar
from lanelint.frontend.source.options import SourceOptions
from lanelint.frontend.source.strings import unwrapped
from lanelint.frontend.source.text import start_of
from lanelint.frontend.stubs.configurations import configurations, dormant_code
from lanelint.frontend.stubs.names import Supplies
from lanelint.frontend.stubs.usage import Usage
from lanelint.model import ir
from lanelint.model.scalars import FLOAT, UINT, ULONG
from lanelint.model.spans import Site, SourceError

EXAMPLES = int(os.environ.get("LANELINT_EXAMPLES", "200"))
KERNEL = "__global__ void k(int *out) { int x = threadIdx.x; %s out[x] = x; }\n"
TOO_MUCH = {
    "includes itself": '#include "kernel.cu"\n#include "kernel.cu"\n' + KERNEL % "",
    "doubling macros": "#define m0 x++;\n"
    + "".join(f"#define m{n + 1} m{n} m{n}\n" for n in range(40))
    + KERNEL % "m40",
    "doubling arguments": "#define d(x) x x\n" + KERNEL % ("d(" * 40 + "x++;" + ")" * 40),
    "brackets": KERNEL % ("x = " + "(" * 10_000 + "1" + ")" * 10_000 + ";"),
    "array": KERNEL % "__shared__ int a[1L << 40]; x = a[x];",
}


@pytest.mark.parametrize("source", TOO_MUCH.values(), ids=TOO_MUCH)
def test_cuda_past_a_limit_is_refused_by_name(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (kernel,) = check_source(source, name="kernel.cu").kernels
    assert kernel["verdict"] == "skipped"
    assert "past the limit" in kernel["reason"]


def test_an_endless_loop_stops_at_the_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (kernel,) = check_source("kernel void k(global int *x) { for (;;) x[get_global_id(0)]++; }").kernels
    assert kernel["verdict"] == "tested"
    assert "step budget" in kernel["reason"]


def mutants(sample):
    """With words dropped, doubled, swapped and cut off."""
    words, chance = sample.split(" "), random.Random(1)
    for _ in range(EXAMPLES):
        changed = words.copy()
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(changed))
            changed[at : at + chance.randint(0, 2)] = chance.choices(words, k=chance.randint(0, 2)) or [""]
        yield " ".join(changed[: chance.choice([len(changed), chance.randint(1, len(changed))])])


HOST = """#define GO( N ) k < N > <<< g , b >>> ( x , n )
    template < int N , class T = float > void f ( int n , dim3 & g ) {
    dim3 b ( 32 , N ) ; b . y = 2 ; using U = T ; assert ( n > 0 ) ; if ( n < 4 ) return ; else { n ++ ; }
    for ( int i = 0 ; i < n ; i ++ ) switch ( n ) { case 1 : GO( 1 ) ; break ;
    default : w ( k < 2 > , g , b , [ & ] { } ) ; }
    void * a [ ] = { & n } ; cudaLaunchKernel ( ( void * ) k < N > , g , b , a , 0 ) ; }
    void h ( ) { f < 3 > ( 5 , g ) ; }"""


def test_damaged_host_code_gives_only_launches_of_the_kernel(tmp_path, monkeypatch):
    def launches(text):
        hosts = CudaLaunches("k.cu", {"k.cu": text}, {"k": "k.cu"}, SourceOptions(), (), lambda _: None, is_hip=False)
        return hosts.launches(())

    monkeypatch.chdir(tmp_path)
    assert {each.template_arguments for each in launches(HOST) if each.block} == {(2,), (3,)}  # n is 6
    for text in mutants(HOST):
        assert all(each.kernel == "k" for each in launches(text))


KERNEL_WORDS = """typedef struct { real x ; \n MORE \n } T ;
    KERNEL void k ( GLOBAL real4 * RESTRICT p , int n EXTRA ) { \n
    LOCAL real t [ N ] [ M ] , u [ 2 * N ] ; \n APPLY ( p [ 0 ] ) \n SYNC ;
    key * q = ( key * ) p ; v . x = f ( q [ n ] . a . y ) ; }"""


def test_every_name_in_damaged_code_gets_some_stand_in():
    for text in mutants(KERNEL_WORDS):
        placed = [(word, line) for line, each in enumerate(text.split("\n")) for word in each.split()]
        usage, supplies = Usage([word for word, _ in placed], [line for _, line in placed]), Supplies(0, is_cuda=True)
        for name in filter(str.isidentifier, dict(placed)):
            assert name in supplies.add(name, usage).definition


CONDITIONALS = """#if defined ( A ) && ! B \n x [ 0 ] = 1 ; \n #elif C > 4 || ( D == 0x10u ) \n f ( ) ;
    #ifndef E \n g ( ) ; \n #endif
    #else \n R"( h ( ) { } )" \n #endif"""


def test_damaged_conditionals_give_only_settings_of_their_own_macros():
    for text in mutants(CONDITIONALS):
        dormant = dormant_code(unwrapped(text), range(100), is_cuda=False)
        assert all(name in text for each in configurations(dormant, [text], (), 3) for name in each)


PTX = """{ .reg .pred p ; .reg .b32 r<2> ; setp.ne.u32 p , $2 , 0 ; @p ld.global.v2.u32 { r0 , $0 } , [ $3 + 8 ] ;
    @!p atom.add.acq_rel.gpu.u32 r1 , [ $3 ] , 1 ; mov.b32 $1 , r1 ;
    cvt.u64.u32 r0 , %tid.x ; shl.b32 r0 , r0 , 3 ; not.pred p , p ;
    selp.u32 r0 , 1 , r1 , p ; cp.async.ca.shared.global [ $2 ] , [ $3 ] , 4 ;
    st.release.gpu.f32 [ $3 ] , $1 ; bar.sync 1 , 64 ; again: mbarrier.try_wait.parity.shared.b64 p , [ $2 ] , 1 ;
    @p bra done ; bra again ; done: elect.sync _|p , -1 ; mapa.shared::cluster.u32 r0 , $2 , 1 ;
    cp.async.bulk.tensor.1d.shared::cluster.global.multicast::cluster [ $2 ] , [ $3 , { r0 } ] , [ r0 ] , 3 ;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 { $1 } , $3 , $3 , 1 , 1 , 1 , 0 , 0 ;
    tcgen05.mma.cta_group::2.kind::f16 [ r0 ] , $3 , $3 , r1 , p ;
    tcgen05.ld.sync.aligned.32x32b.x1.b32 { r0 } , [ r1 ] ; }"""


def test_damaged_assembly_is_lowered_or_refused():
    def lowered(text):
        builder = Builder(Site(start_of("k.cu")))
        outputs = [registers(builder, UINT), registers(builder, FLOAT)]
        inputs = [scalar(ir.Var("", UINT)), scalar(ir.Var("", ULONG))]
        try:
            lower_ptx(
                Ptx(builder, ir.Kernel("k", builder.site.span, [], [], []), outputs, inputs, lambda *_: inputs[0]), text
            )
        except SourceError as error:
            return error.message
        return ""

    assert not lowered(PTX)
    assert all(not message or "not supported" in message for message in map(lowered, mutants(PTX)))
