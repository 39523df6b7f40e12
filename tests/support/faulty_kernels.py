"""Generates kernels with one fault that a fix may mend, each with serial code that computes what its author meant."""

from typing import NamedTuple

import numpy as np

ITEMS = 64
NUMBERS = {
    "signed char": "i1", "unsigned short": "u2", "int": "i4", "unsigned": "u4", "unsigned int": "u4",
    "long int": "i8", "unsigned long": "u8", "float": "f4", "double": "f8",
}  # fmt: skip
PAIR = np.dtype([("weight", "f4"), ("key", "i4")])


class Dialect(NamedTuple):
    kernel: str
    buffer: str
    shared: str
    item: str
    barrier: str


OPENCL = Dialect("kernel", "global ", "local", "get_local_id(0)", "barrier(CLK_LOCAL_MEM_FENCE);")
CUDA = Dialect("__global__", "", "__shared__", "threadIdx.x", "__syncthreads();")


class Faulty(NamedTuple):
    """Both bodies take the buffers `out` and `in`, and work-item `i`'s element of each is the `i`th."""

    name: str
    definitions: str
    types: tuple[str, str]  # of `out` and `in`, as the source names them
    dtypes: tuple[np.dtype, np.dtype]
    body: str
    meant: str  # for a single work-item
    has_fix: bool
    sums_floats: bool = False

    def source(self, dialect):
        body = f"int i = {dialect.item};\n    {self.body}"
        return f"// lanelint: --local-size {ITEMS} --num-groups 1\n{self._kernel(dialect, self.name, body)}"

    def reference(self, dialect):
        return self._kernel(dialect, f"{self.name}_meant", self.meant)

    def _kernel(self, dialect, name, body):
        out, given = (dialect.buffer + each for each in self.types)
        return f"{dialect.kernel} void {name}({out} *out, {given} *in) {{\n    {body}\n}}\n"

    def buffers(self):
        """Large, negative and fractional values."""
        random, buffers = np.random.default_rng(1), {}
        for name, dtype in zip(("out", "in"), self.dtypes, strict=True):
            array = np.frombuffer(random.bytes(ITEMS * dtype.itemsize), dtype).copy()
            floats = array["weight"] if dtype.names else array
            if floats.dtype.kind == "f":
                floats[...] = random.uniform(-1000, 1000, floats.shape)
            buffers[name] = array
        return buffers


def _disguised(random, type_, alias):
    """A name for the type, and what defines it."""
    return random.choice(
        [
            (type_, ""),
            (alias, f"typedef {type_} {alias};\n"),
            (alias.upper(), f"#define {alias.upper()} {type_}\n"),
            (alias, f"#define BASE_{alias} {type_}\ntypedef BASE_{alias} {alias};\n"),
        ]
    )


def _shift(random, name, dialect):
    """Each work-item reads the element that its neighbour writes in the same statement."""
    type_, sign = random.choice(list(NUMBERS)), random.choice(["=", "+=", "-="])
    dtype, definitions = np.dtype(NUMBERS[type_]), ""
    if (shape := random.random()) < 0.15:
        type_, dtype, sign = f"struct {name}_pair", PAIR, "="
        definitions = f"{type_} {{ float weight; int key; }};\n"
    elif shape < 0.3 and dialect is OPENCL:
        type_, dtype = "float4", np.dtype([("weight", "f4", 4)])
    type_, alias = _disguised(random, type_, f"{name}_t")
    declaration = random.choice(["{} {} tile[64];", "{} {} other[2], tile[64];", "{1} {0} tile[64];"])
    decoy = random.choice(["", "{ char tile[2] = {1, 2}; }", "int tile_read = 0;"])
    guard, source = random.choice([("if (i > 0) ", "i - 1"), ("", "63 - i")])
    placement = random.choice(
        [
            "{}",
            "for (int trip = 0; trip < 1; trip++)\n        {}",
            "switch (sizeof(int)) {{\n    case 4:\n        {}\n        break;\n    default: break;\n    }}",
            "if (sizeof(int) == 2) goto done;\n    {}\n    done:",
        ]
    )
    steps = [
        declaration.format(dialect.shared, type_),
        decoy,
        "tile[i] = in[i];",
        dialect.barrier,
        placement.format(f"{guard}tile[i] {sign} tile[{source}];"),
        dialect.barrier,
        "out[i] = tile[i];",
    ]
    meant = f"for (int i = 0; i < {ITEMS}; i++) {{ out[i] = in[i]; {guard}out[i] {sign} in[{source}]; }}"
    return Faulty(name, definitions + alias, (type_, type_), (dtype, dtype), "\n    ".join(steps), meant, has_fix=True)


def _update(random, name, dialect):
    """Every work-item updates one of a few elements."""
    target = random.choice(["int", "unsigned", "int", "unsigned int", "float", "double", "long int"])
    operand = random.choice(list(NUMBERS))
    held, given = np.dtype(NUMBERS[target]), np.dtype(NUMBERS[operand])
    are_integers = "f" not in (held.kind, given.kind)
    sign = random.choice(["+", "-", "-", "^", "min", "max"] if are_integers else ["+", "-"])
    place = random.choice(["out[0]", "out[bin]", "*out"])
    if sign in ("min", "max"):
        statement = f"{place} = {'LEAST' if dialect is OPENCL and held != given else sign}({place}, in[i]);"
        has_fix = held.itemsize == 4 and (given.itemsize < 4 or given == held or (held.kind, given) == ("u", "i4"))
        has_fix &= "LEAST" not in statement
    else:
        statement = random.choice([f"{place} {sign}= in[i];", f"{place} = {place} {sign} in[i];"])
        is_float_sum = held.kind == "f" and dialect is CUDA and (given.kind != "f" or given.itemsize <= held.itemsize)
        has_fix = is_float_sum or (are_integers and held.itemsize == 4)
    (target, first), (operand, second) = (
        _disguised(random, target, f"{name}_t"),
        _disguised(random, operand, f"{name}_u"),
    )
    definitions = first + second + ("#define LEAST(a, b) ((a) < (b) ? (a) : (b))\n" if "LEAST" in statement else "")
    statement = f"int bin = i & 3; {statement}"
    meant = f"for (int i = 0; i < {ITEMS}; i++) {{ {statement} }}"
    return Faulty(name, definitions, (target, operand), (held, given), statement, meant, has_fix, held.kind == "f")


def _branch(random, name, dialect):
    """Only some work-items reach a barrier. A macro may hide that the branch changes its own condition."""
    limit, changes = random.randrange(2, 60), random.random() < 0.4
    definitions = f"#define {name.upper()}_STEP {'at += 8' if changes else '(void)0'}\n"
    before = f"tile[i] = in[i]; {name.upper()}_STEP;"
    after = f"out[i] = tile[{limit - 1} - i] + at;"
    if random.random() < 0.5:
        work = f"if (at < {limit}) {{\n        {before}\n        {dialect.barrier}\n        {after}\n    }}"
        rest = ""
    else:
        arm = f"tile[i] = 1; {dialect.barrier} out[i] = tile[0];"
        work, rest = (
            f"if (at < {limit}) {{ {before} {dialect.barrier} {after} }} else {{ {arm} }}",
            "else out[i] = in[0];",
        )
    body = f"{dialect.shared} unsigned tile[64];\n    int at = i;\n    {work}"
    meant = (
        f"for (int i = 0; i < {ITEMS}; i++) if (i < {limit}) out[i] = in[{limit - 1} - i] + i + {8 * changes}; {rest}"
    )
    return Faulty(name, definitions, ("unsigned", "unsigned"), (np.dtype("u4"),) * 2, body, meant, not changes)


def faulty_kernel(random, number, dialect):
    return (_shift, _update, _branch, _update)[number % 4](random, f"k{number}", dialect)
