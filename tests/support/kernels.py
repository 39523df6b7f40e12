"""Random kernels that are often correct and often only just wrong."""

LOCAL_SIZE, NUM_GROUPS = 4, 2
SIGNATURE = "kernel void generated(global int *out, global const int *in, int n, uint m)"
_BOTH = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
_TYPES = "int", "int", "uint", "uint", "char", "uchar", "short", "long", "size_t"
_LOOPS = (
    "for ({type} {i} = 0; {i} < {limit}; {i}++)",
    "for ({type} {i} = 0; {i} < {limit}; {i}++)",
    "for ({type} {i} = 1; {i} <= {limit}; {i} += 2)",
    "for ({type} {i} = lid; {i} < {limit} + 3; {i} += 4)",
    "for ({type} {i} = 1; {i} < {limit} + 2; {i} <<= 1)",
    "for ({type} {i} = {limit}; {i} > 0; {i} /= 2)",
    "for ({type} {i} = {limit}; {i} > 0; {i}--)",
    "for ({type} {i} = 0; {i} != ({limit} & 3); {i}++)",
    "for (uchar {i} = 254; {i} != ({limit} & 1); {i}++)",
    "for ({type} {i} = 1; {i} < {limit} + 3; {i} = 3 * {i} - 1)",
)


class _Writer:
    """`u` and `v` tend to be uniform, and `w` to differ between work-items."""

    def __init__(self, random):
        self._random = random
        self._counters = []

    def _one_of(self, *options):
        return self._random.choice(options)

    def _rarely(self, chance=0.12):
        return self._random.random() < chance

    def uniform(self, depth=1):
        if self._rarely(0.04):
            return self._one_of("lid", "w", "in[lid]", "own[lid & 1]")
        if depth and self._rarely(0.4):
            a, b = self.uniform(depth - 1), self.uniform(depth - 1)
            return self._one_of(
                f"({a} + {b})", f"({a} - {b})", f"({a} & 1)", f"({a} ^ {b})", f"({a} % 3)", f"({a} >> 1)",
                f"({a} / 2)", f"(uchar)({a} - 1)", f"min((int){a}, (int){b})", f"({a} < {b})", f"in[{a} & 3]",
            )  # fmt: skip
        return self._one_of("0", "1", "2", "3", "n", "m", "u", "v", "own[0]", "group", *self._counters * 3)

    def index(self):
        a = self.uniform()
        if self._rarely(0.3):
            return "lid"
        if self._rarely():
            return self._one_of(a, "w", "in[lid]", f"lid * {a}", f"lid | {a}", f"lid >> ({a} & 1)", "t[lid]")
        return self._one_of(
            "3 - lid", f"lid + {a}", f"lid ^ ({a} & 3)", f"(lid + {a}) % 4", f"lid + 4 * {a}", f"2 * lid + ({a} & 1)",
            f"(uchar)(lid - {a})", f"lid + 4 * ({self._one_of('u', 'v', *self._counters)} & 1)",
            f"(int)floor({self._one_of('0.5f', '0.99f', '1.0f', '1.01f', '2.0f')} * (lid + ({a} & 3)))",
            f"(int)fmin((float)(lid + {a}), {self._one_of('2.0f', '7.0f')})",
        )  # fmt: skip

    def place(self):
        index = self.index()
        if self._rarely(0.7):
            return f"t[({index}) & 15]"
        return self._one_of(f"out[16 * group + (({index}) & 15)]", f"out[2 * (int)({index}) + group]")

    def condition(self):
        left = self._one_of("lid", "w", "(lid & 1)") if self._rarely(0.3) else self.uniform()
        return f"{left} {self._one_of('<', '>', '==', '!=', '>=')} {self.uniform()}"

    def barrier(self):
        return f"barrier({self._one_of(*[_BOTH] * 6, 'CLK_LOCAL_MEM_FENCE')});"

    def access(self):
        place = self.place()
        return self._one_of(
            f"{place} = lid;", f"{place} = lid;", f"{place} += 1;", f"sum += {place};", f"sum += {place};",
            f"{place} = {self.uniform()};", f"atomic_inc(&{place});",
        )  # fmt: skip

    def assignment(self):
        a = self.uniform()
        return self._one_of(
            "u++;", f"u += {a};", "v = 1 - v;", "v ^= 1;", f"v = {a};", "{ int old = u; u = v; v = old; }", "u >>= 1;",
            "w += 4;", f"w = lid + {a};", f"own[{a} & 1] = {self.uniform()};", f"v = t[{a} & 15] & 3;",
            "w = atomic_inc(&tickets);",
        )  # fmt: skip

    def loop(self, depth):
        counter = f"i{depth}"
        limit = self._one_of("n", "n", "(int)m", "2", "3", "in[0]", f"(int)({self.uniform()} & 3)")
        head = self._one_of(*_LOOPS).format(type=self._one_of(*_TYPES), i=counter, limit=limit)
        self._counters.append(counter)
        body = self.block(depth - 1)
        self._counters.pop()
        return f"{head} {{\n{body}\n}}"

    def statement(self, depth):
        kind = self._one_of(
            *["access"] * 4, "barrier", "assign", "assign", "leave", *["if", "loop", "loop"] * bool(depth)
        )
        if kind == "access":
            return self.access() + self._one_of("", self.barrier())
        if kind == "if":
            otherwise = f" else {{\n{self.block(depth - 1)}\n}}" if self._rarely(0.3) else ""
            return f"if ({self.condition()}) {{\n{self.block(depth - 1)}\n}}{otherwise}"
        if kind == "leave":
            return f"if ({self.condition()}) {self._one_of('return', *['break', 'continue'] * bool(self._counters))};"
        return self.loop(depth) if kind == "loop" else self.barrier() if kind == "barrier" else self.assignment()

    def block(self, depth, fewest=1):
        return "\n".join(self.statement(depth) for _ in range(self._random.randint(fewest, 3)))


def random_kernel(random):
    return f"""{SIGNATURE} {{
local int t[16], tickets;
int lid = get_local_id(0), group = get_group_id(0), sum = 0, own[2] = {{0, 1}};
{random.choice(_TYPES)} u = 1, v = 0, w = lid;
for (int at = 0; at < 4; at++) t[4 * lid + at] = at;
if (lid == 0) tickets = 0;
barrier({_BOTH});
{_Writer(random).block(2, fewest=2)}
}}"""


# One thread in 16 stands for a work-item, so that 0 and 1 share a warp, and 2 and 3 another.
CUDA_BLOCK = 16 * LOCAL_SIZE
CUDA_HELPERS = """
typedef unsigned char uchar;
__device__ int atomic_inc(int *place) { return atomicAdd(place, 1); }
__device__ void put(int &place, int value) { place = value; }
__device__ int &either(bool first, int &a, int &b) { if (first) return a; return b; }
template <class F> __device__ void twice(F work) { work(); work(); }
struct Cell {
    int &place;
    __device__ void operator+=(int more) { place += more; }
    __device__ operator int() const { return place; }
};
struct SyncOnExit { __device__ ~SyncOnExit() { __syncthreads(); } };
struct StoreOnExit {
    int *place, value;
    bool acts;
    __device__ ~StoreOnExit() { if (acts) *place = value; }
};
"""


_HALF_WARP = "__syncwarp(0xffffu << threadIdx.x % 32 / 16 * 16);"


class _CudaWriter(_Writer):
    def barrier(self):
        return self._one_of(*["__syncthreads();"] * 4, "__syncwarp();", "__syncwarp();", "SyncOnExit{};", _HALF_WARP)

    def access(self):
        if self._rarely(0.4):
            return f"if (acts) {{ {super().access()} }}"
        place = self.place()
        access = self._one_of(
            f"put({place}, lid);", f"int &r = {place}; r = lid;", f"Cell{{{place}}} += 1;", f"sum += Cell{{{place}}};",
            f"either({self.condition()}, {place}, {self.place()}) = lid;", f"int &r = {place}; u++; r = lid;",
            f"({self.condition()} ? {place} : sum) = lid;", f"[&](int value) {{ {place} = value; }}(lid);",
        )  # fmt: skip
        return f"if (acts) {{ {access} }}"

    def _lambda(self, capture, depth):
        """No `break` leaves a lambda, and its `return` leaves nothing else."""
        outer, self._counters = self._counters, []
        body = self.block(depth - 1)
        self._counters = outer
        return f"[{capture}]() mutable {{\n{body}\n}}"

    def statement(self, depth):
        kind = self._one_of("lambda", "sync", "store", "warp") if depth and self._rarely(0.3) else "plain"
        if kind == "lambda":
            work = self._lambda(self._one_of("&", "&", "=", "&, u"), depth)
            return self._one_of(f"{work}();", f"twice({work});", f"{{ auto work = {work}; u++; work(); }}")
        if kind == "sync":
            return f"{{ SyncOnExit guard;\n{self.block(depth - 1)}\n}}"
        if kind == "store":
            return f"{{ StoreOnExit last{{&{self.place()}, lid, acts}};\n{self.block(depth - 1)}\n}}"
        if kind == "warp":  # an exchange that `__syncwarp` orders only if it stays within the warp
            read = f"sum += t[lid ^ {self._one_of(1, 1, 2)}];"
            return f"if (acts) t[lid] = lid; {self.barrier()} if (acts) {read} {self.barrier()}"
        return super().statement(depth)


def random_cuda_kernel(random, name):
    """It needs `CUDA_HELPERS`, and blocks of `CUDA_BLOCK` threads."""
    return f"""__global__ void {name}(int *out, const int *in, int n, uint m) {{
__shared__ int t[16], tickets;
int lid = threadIdx.x / 16, group = blockIdx.x, sum = 0, own[2] = {{0, 1}};
bool acts = threadIdx.x % 16 == 0;
{random.choice(_TYPES)} u = 1, v = 0, w = lid;
if (threadIdx.x < 16) t[threadIdx.x] = threadIdx.x & 3;
if (threadIdx.x == 0) tickets = 0;
__syncthreads();
{_CudaWriter(random).block(2, fewest=2)}
}}"""
