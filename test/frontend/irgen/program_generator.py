"""Random scalar C++ programs, whose only undefined behaviour would be signed overflow.

Expressions have no side effects, so that the order of evaluation does not matter. Divisors, shift
counts and indices are masked, and a float is clamped before it becomes an integer.
"""

from contextlib import contextmanager
from random import Random

from gxx import INTEGERS, PARAMETERS

_INTEGERS = [*INTEGERS, "int", "unsigned", "bool", "char", "unsigned short", "long long", "Word"]
_NAMED = [*INTEGERS, "bool", "Word", "Small"]
"""The types that are one name."""
_LITERALS = """0 1 2 3 7 100 255 256 017 0b101 0x7f 0x8000 0xffffffff 0x100000000 2147483647
    2147483648 1'000 5u 4000000000u 9l 9ul 0x7fffffffffffffff 0xffffffffffffffff 123456789012345678
    true false 'a' '\\n' '\\xf0' kSize kMask Two Wide""".split()
_FLOATS = "0.0f 0.1f 1.5f 2.f .25f 1e3f 3e-2f 0.1 2.5 1e10 0x1.8p1f kHalf".split()
_COMPARISONS = "< <= > >= == !=".split()

_PREAMBLE = """using Word = {word};
typedef {small} Small;
constexpr int kSize = {size};
constexpr Word kMask = static_cast<Word>(kSize * 37 - 200);
constexpr float kHalf = kSize / 2.0f;
enum Plain {{ One = 1, Two }};
enum Large : uint64_t {{ Wide = 1ull << 40 }};
template <class T> FN T Clamped(T v) {{ return v > 0 && v < 100 ? v : T(1); }}
template <class T> FN T Larger(T a, T b) {{ if (a > b) return a; return b; }}
template <class T> FN void Swap(T &a, T &b) {{ T kept = a; a = b; b = kept; }}
template <class T, int N> FN T Scaled(T v) {{
    if constexpr (sizeof(T) > 2) {{ return v * N; }} else {{ return v + N; }}
}}
struct Pair {{
    {first} first;
    {second} second;
    template <bool ADD> FN int64_t Mix(int a, int b) {{ return ADD ? first + a : second - b; }}
    template <int N> FN int Run(int a) {{ return a * N + first; }}
}};
struct Sum {{
    int64_t total;
    FN Sum(int64_t a, int64_t b) : total(a + b) {{}}
}};
"""


class _Writer:
    def __init__(self, random, is_constant):
        self.random, self.pick, self.is_constant = random, random.choice, is_constant
        self.integers, self.floats, self.counters, self.arrays, self.pairs = [], [], [], [], []
        self.jumps, self.functions, self.names = [], [], 0

    def name(self):
        self.names += 1
        return f"v{self.names}"

    @contextmanager
    def scope(self, *jumps):
        lists = self.integers, self.floats, self.counters, self.arrays, self.pairs, self.jumps
        lengths = list(map(len, lists))
        self.jumps += jumps
        yield
        for each, length in zip(lists, lengths, strict=True):
            del each[length:]

    def variable(self):
        return self.pick(self.integers + self.counters * 2)

    def place(self):
        if self.arrays and self.random.random() < 0.25:
            name, length = self.pick(self.arrays)
            return f"{name}[(uint8_t){self.variable()} % {length}]"
        return self.pick(self.integers)

    def integer(self, depth=2):
        pick = self.pick
        if depth == 0:
            return pick([self.variable, self.variable, self.place, lambda: pick(_LITERALS)])()

        def a():
            return self.integer(self.random.randrange(depth))

        def call():
            return f"{pick(self.functions)}({a()}, {a()})" if self.functions else a()

        def unbracketed():
            return f"({a()} {pick('+-*&|^')} {a()} {pick([*'+-*&|^', *_COMPARISONS])} {a()})"

        return pick(
            [
                lambda: f"({a()} {pick('+-*&|^')} {a()})",
                unbracketed,
                lambda: f"({a()} {pick('/%')} {pick(['', '-'])}(({a()} & 7) + 2))",
                lambda: f"({a()} {pick(['<<', '>>'])} ({a()} & 31))",
                lambda: f"({pick('-~!+')}{a()})",
                lambda: f"({self.condition(depth - 1)} ? {a()} : {a()})",
                lambda: f"({self.condition(depth - 1)})",
                lambda: f"({pick(_INTEGERS)}){a()}",
                lambda: f"static_cast<{pick(_INTEGERS)}>({a()})",
                lambda: f"({pick(_NAMED)}({a()}))",
                lambda: f"({pick(_INTEGERS)})Clamped({self.floating(depth - 1)})",
                lambda: f"Larger<{pick(_INTEGERS)}>({a()}, {a()})",
                lambda: f"Scaled<{pick(INTEGERS)}, kSize>({a()})",
                call,
                lambda: self.trap(a),
                lambda: self.trap(a),
            ]
        )()

    def trap(self, a):
        """What a parser without name lookup misreads."""
        pick, v = self.pick, self.variable
        return pick(
            [
                lambda: f"({pick(self.pairs)}.Mix<{pick(['true', 'false'])}>({v()}, {v()}))",
                lambda: f"({pick(self.pairs)}.Run<8>({v()}))",
                lambda: f"({pick(self.pairs)}.template Run<kSize>({a()}))",
                lambda: f"(({pick(_NAMED)})({v()} + {v()}) * {a()})",
                lambda: f"({a()} * ({pick(_NAMED)}){pick('-+')}1)",
                lambda: f"({a()} * ({pick(_NAMED)})*&{pick(self.integers)})",
                lambda: f"(({v()}) {pick('-+*&')} {a()})",
                lambda: f"({v()} < {v()} && {v()} > ({v()}))",
                lambda: f"({v()} < {v()} >> 1)",
                lambda: f"(sizeof({pick([pick(_NAMED), v(), a()])}) {pick('-*')} {a()})",
            ]
        )()

    def floating(self, depth=2):
        pick = self.pick
        if depth == 0:
            return pick(self.floats * 3 + _FLOATS)

        def a():
            return self.floating(self.random.randrange(depth))

        return pick(
            [
                lambda: f"({a()} {pick('+-*/')} {a()})",
                lambda: f"({self.integer(depth - 1)} {pick('+-*/')} {a()})",
                lambda: f"(-{a()})",
                lambda: f"({pick(['float', 'double'])})({self.integer(depth - 1)})",
                lambda: f"({self.condition(depth - 1)} ? {a()} : {self.integer(0)})",
            ]
        )()

    def condition(self, depth=1):
        pick = self.pick
        if depth and self.random.random() < 0.3:
            return f"{self.condition(depth - 1)} {pick(['&&', '||'])} {self.condition(depth - 1)}"
        left = pick([self.integer, self.integer, self.floating])(depth)
        compared = f"{left} {pick(_COMPARISONS)} {self.integer(0)}"
        return pick([compared, compared, f"({self.variable()} & {pick('123')})", f"!{left}"])

    def declaration(self, form=None):
        pick, name, value = self.pick, self.name(), self.integer()
        match form or pick(["integer", "integer", "float", "reference", "array", "pair", "sum"]):
            case "integer":
                text = f"{pick([*_INTEGERS, 'auto'])} {name} = +{value};"
                self.integers.append(name)
            case "float":
                text = f"{pick(['float', 'double'])} {name} = {self.floating()};"
                self.floats.append(name)
            case "reference":
                text = f"auto &{name} = {self.place()};"
                self.integers.append(name)
            case "array":
                kind, length = pick(_NAMED), pick([2, 3, 4, 17])
                text = f"{kind} {name}[{length}] = {{({kind}){value}, 1}};"
                self.arrays.append((name, length))
            case "pair":
                text = f"Pair {name}{{1, 2}}; {name}.first = {value};"
                self.pairs.append(name)
                self.integers += [f"{name}.first", f"{name}.second"]
            case _:
                text = f"Sum {name}({self.variable()}, {self.variable()});"
                self.integers.append(f"{name}.total")
        return text

    def simple(self):
        pick, place = self.pick, self.place()
        return pick(
            [
                lambda: f"{place} {pick(['', *'+-*&|^'])}= {self.integer()};",
                lambda: f"{place} {pick(['', '+'])}= {self.integer(0)};",
                lambda: f"{place} {pick(['/', '%', '<<', '>>'])}= ({self.integer(1)} & 7) + 2;",
                lambda: f"{pick(self.floats)} {pick(['', *'+-*/'])}= {self.floating()};",
                lambda: f"Swap({pick(self.pairs)}, {pick(self.pairs)});",
                lambda: self.put(self.integer()),
                lambda: self.put(pick([self.floating, self.integer])(1)),
            ]
        )()

    def put(self, value):
        return f"t.Put({value});" if "return;" in self.jumps else f"seen = seen * 3 + !!{value};"

    def statements(self, depth, count):
        lines = []
        for _ in range(count):
            kinds = [self.simple, self.simple, self.declaration, self.jump]
            kinds += [self.branch, self.loop, self.loop, self.switch] if depth else []
            kind = self.pick(kinds)
            lines.append(kind(depth - 1) if kinds.index(kind) > 3 else kind())
        return "\n".join(lines)

    def block(self, depth, *jumps, first=""):
        with self.scope(*jumps):
            return f"{{ {first}\n{self.statements(depth, self.random.randint(1, 3))}\n}}"

    def jump(self):
        jump = self.pick(self.jumps[-3:]).replace("VALUE", self.integer(1))
        condition = f"{self.variable()} % 4 == {self.pick('123')}"
        before = self.simple() if self.random.random() < 0.3 else ""
        return f"if ({self.pick([condition, condition, self.condition()])}) {{ {before} {jump} }}"

    def branch(self, depth):
        text = f"if ({self.condition()}) {self.block(depth)}"
        return text + self.pick(["", f" else {self.block(depth)}"])

    def switch(self, depth):
        labels = ["case 0:", "case One:", "case 1 + 1: case 3:", "default:"]
        cases = [
            f"{label} {self.block(0, 'break;')} {self.pick(['break;', 'break;', ''])}"
            for label in self.random.sample(labels, self.random.randint(1, 3))
        ]
        return "\n".join([f"switch ({self.integer(min(depth, 1))} & 3) {{", *cases, "}"])

    def loop(self, depth):
        pick, i, kind = self.pick, self.name(), self.pick(INTEGERS)
        signed, step = kind.removeprefix("u"), pick("123")
        count = pick(["0", "1", "3", "kSize", "n", "n", "m", f"({self.integer(0)} & 3)"])
        # A bound that the body may raise is still at most 3.
        own = pick(
            [
                f"for ({kind} {i} = 0; {i} < {count}; {pick([f'++{i}', f'{i}++'])})",
                f"for ({kind} {i} = {pick('01m')}; {i} <= {count}; {i} += {step})",
                f"for ({kind} {i} = {count}; {i} > 0; {i}--)",
                f"for ({signed} {i} = {count}; {i} >= -1; {i} -= {step})",
                f"for ({signed} {i} = n - 2; {count} > {i}; {i} += m + 1)",
                f"for ({kind} {i} = 1; {i} < {count} * 2; {i} *= 2)",
                f"for ({kind} {i} = {count}; {i}-- > 0;)",
                f"for (uint8_t {i} = 253; {i} != {count}; {i}++)",
                *(f"for (auto {i} : {name})" for name, length in self.arrays if length < 5),
            ]
        )
        head, first, tail = pick(
            [
                (f"for (; {i} < {count}; {i} += {step})", "", ""),
                (f"while ({i} < {count})", f"{i}++;", ""),
                (f"while ({i}++ < {count})", "", ""),
                ("while (true)", f"if (++{i} > {count}) break;", ""),
                ("do", "", f" while (++{i} < {count});"),
            ]
        )
        with self.scope():
            self.counters.append(i)
            if self.random.random() < 0.6:
                return f"{own} {self.block(depth, 'break;', 'continue;')}"
            body = self.block(depth, "break;", "continue;", first=first)
        return f"{kind} {i} = 0;\n{head} {body}{tail}\n{self.put(i)}"

    def function(self):
        name, result = self.name(), self.pick(_INTEGERS)
        head = f"FN {result} {name}({self.pick(_INTEGERS)} a, {self.pick(_INTEGERS)} b)"
        with self.scope("return VALUE;"):
            self.integers += ["a", "b", "seen", "p.first"]
            self.floats.append("x")
            self.pairs.append("p")
            body = f"{self.statements(1, 2)}\nreturn seen + {self.integer(1)};"
        self.functions.append(name)
        start = "const int n = a & 3; const unsigned m = b & 3; int seen = 0; float x = a;"
        return f"{head} {{\n{start} Pair p = {{3, 4}};\n{body}\n}}\n"

    def main(self):
        """A constant program has variables of its own in place of the arguments."""
        lines = []
        for name, kind in PARAMETERS.items():
            if self.is_constant:
                value = self.pick("0235" if name in "nm" else _LITERALS)
                lines.append(f"{name} = {value};")
            if name not in "nm":
                (self.floats if kind == "float" else self.integers).append(name)
        self.jumps.append("return;")
        self.pairs.append("p")
        lines += ["Pair p = {5, 6};", self.declaration("array"), self.statements(2, 6)]
        lines += [self.put(name) for name in self.integers + self.floats]
        lines += [f"for (auto each : {name}) t.Put(each);" for name, _ in self.arrays]
        return "\n".join(["FN void Main(Trace &t, PARAMETERS) {", *lines, "}\n"])


def program(seed):
    random = Random(seed)
    kinds = {name: random.choice(INTEGERS) for name in ("word", "small", "first", "second")}
    writer = _Writer(random, is_constant=seed % 4 == 3)
    return _PREAMBLE.format(size=random.randint(2, 5), **kinds) + writer.function() + writer.main()
