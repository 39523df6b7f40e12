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
            place = self.place()
            access = self._one_of(
                f"{place} = lid;", f"{place} = lid;", f"{place} += 1;", f"sum += {place};", f"sum += {place};",
                f"{place} = {self.uniform()};", f"atomic_inc(&{place});",
            )  # fmt: skip
            return access + self._one_of("", self.barrier())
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
