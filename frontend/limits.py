"""How much source the front ends accept. docs/limits.md lists these."""

FILE_BYTES = 4 << 20
INCLUDE_DEPTH = 64
INCLUDES = 10_000
REPOSITORY_FOLDERS = 20_000  # that are searched for headers and definitions
CONFIGURATIONS = 3  # of a file's conditionals, beyond the default one
MACRO_TOKENS = 500_000
TOKEN_LENGTH = 65_536  # of one that a macro pastes together or turns into a string
NESTING = 200
CHAIN = 1000  # links that nest without brackets, as in `else if`, `?:` or the cases of a switch
OPERATORS = 5000  # in one chain of C++, such as a sum, for which clang takes quadratic time
EXPRESSION_DEPTH = 64  # operators in a chain, after which its value goes into a variable
KERNEL_STATEMENTS = 100_000
EXPANDED_STATEMENTS = 100_000  # of assembly, from macros, conditions, repetition and includes
VALUE_SCALARS = 4096
INITIALIZED_BYTES = 16 << 20
WORKER_BYTES = 2 << 30
OBJECT_BYTES = 1 << 40
