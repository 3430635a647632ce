"""Host code gives what the C++ standard says. Each case is the body of a function."""

import pytest

from ascendir.host.interp.state import State
from ascendir.host.interp.values import NotModelled, Thrown, Undefined
from ascendir.host.units import Program

DECLARATIONS = """
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <vector>
struct Shape { virtual ~Shape() = default; virtual long area() const = 0; long tag = 1; };
struct Named { long name = 100; };
struct Square : Named, Shape {
    explicit Square(long s) : side(s) {}
    long area() const override { return side * side + name + tag; }
    long side;
};
struct Packed { uint8_t a; uint32_t b; uint16_t c; uint64_t d; };
struct Loud { long* count; ~Loud() { ++*count; } };
struct Owner { long* own = new long(5); ~Owner() { delete own; own = nullptr; } };
enum class Mode : uint8_t { A = 3, B };
template <typename T> T ceil_div(T a, T b) { return b ? (a + b - 1) / b : a; }
template <typename... T> long sum(T... each) { return (0 + ... + each); }
long scaled(long x, long by = 4) { return x * by; }
long next() { static long count = 0; return ++count; }
long* dangling() { long local = 1; long* p = &local; return p; }
long elsewhere(long);
"""
VALUES = {
    "uint32_t a = 3, b = 5; return a - b;": 2**32 - 2,
    "uint8_t a = 200, b = 100; return a + b;": 300,
    "uint8_t a = 200; a += 100; return a;": 44,
    "return -1 < 1u;": 0,
    "return -7 / 2 * 10 + -7 % 2;": -31,
    "int64_t big = 1L << 33; uint32_t low = big + 5; return low;": 5,
    "float f = 16777217; return f;": 16777216,
    "return std::ceil(7.0 / 2) + std::round(-2.5) + std::sqrt(49.0);": 8,
    "float f = 1; uint32_t bits; std::memcpy(&bits, &f, 4); return bits;": 0x3F800000,
    "Packed p{}; return sizeof(p) * 100 + ((char*)&p.c - (char*)&p);": 2408,
    "long n = 0; return (false && ++n) + (true || ++n) + 10 * n;": 1,
    "long n = 0; switch (2) { case 1: n += 1; case 2: n += 2; case 3: n += 4; break; "
    "default: n += 8; } return n;": 6,
    "long n = 0; for (int i = 0; i < 9; i++) { if (i % 2) continue; if (i > 6) break; n += i; } "
    "return n;": 12,
    "return ceil_div(10, 4) * 100 + sum(1, 2, 3) * 10 + scaled(2);": 368,
    "next(); next(); return next();": 3,
    "return static_cast<long>(Mode::B);": 4,
    "std::unique_ptr<Shape> s = std::make_unique<Square>(3); return s->area();": 110,
    "long a = 1, b = 1; auto f = [a, &b] { return a + b; }; a = b = 10; return f();": 11,
    "std::function<long(long)> f = [](long x) { return x + 1; }; return f(f(1));": 3,
    "std::vector<long> v{3, 1, 2}, w = v; sort(v.begin(), v.end()); return v[0] * 10 + w[0];": 13,
    "std::vector<long> v(3, 2); v.push_back(5); "
    "return std::accumulate(v.begin(), v.end(), 1L, std::multiplies<long>());": 40,
    'std::map<std::string, long> m{{"b", 2}, {"a", 1}}; m["c"] += 3; long n = 0; '
    "for (auto& [key, value] : m) n = n * 10 + value; return n;": 123,
    "std::set<int> s{2, 2, 1}; return s.size() * 10 + s.count(3);": 20,
    'std::string s = "x" + std::to_string(-12); return s.size() + (s == "x-12");': 5,
    "std::string s; s = 'a'; return s.size() + (std::tuple(1, 2) != std::tuple(1, 3));": 2,
    "std::array<int, 2> a{1, 2}, b{1, 3}; return (a == b) + 2 * (a != b);": 2,
    "Owner owner; return *owner.own;": 5,
    "return elsewhere(20);": 21,
}
HALTS = {
    "long zero = 0; return 1 / zero;": (Undefined, "divides by zero"),
    "long a[2] = {}; long i = 2; return a[i];": (Undefined, "outside an object"),
    "Named* p = nullptr; return p->name;": (Undefined, "null pointer"),
    "return *dangling();": (Undefined, "no longer exists"),
    "std::vector<long> v; return v.at(0);": (Thrown, ""),
    "long n = 0; { Loud loud{&n}; } return n;": (NotModelled, "destructor"),
    "return NotInOurHeaders(1);": (NotModelled, "does not compile"),
}
CASES = [*VALUES, *HALTS]


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    main, other = folder / "main.cpp", folder / "other.cpp"
    cases = "".join(f"long case{n}() {{ {body} }}\n" for n, body in enumerate(CASES))
    main.write_text(DECLARATIONS + cases)
    other.write_text("long elsewhere(long x) { return x + 1; }\n")
    program = Program(lambda _: [other], {})
    functions = {each.name: each for each in program.unit(main).tree.declarations}
    return lambda body: State(program).calls.run(functions[f"case{CASES.index(body)}"], []).number


@pytest.mark.parametrize("body", VALUES)
def test_a_function_returns_what_the_standard_says(call, body):
    assert call(body) == VALUES[body]


@pytest.mark.parametrize("body", HALTS)
def test_what_has_no_value_stops_it(call, body):
    kind, words = HALTS[body]
    with pytest.raises(kind) as halt:
        call(body)
    assert words in halt.value.problem
