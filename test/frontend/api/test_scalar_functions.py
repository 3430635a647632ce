"""The functions that our headers write in plain C++, run on values from the launch."""

import math

import numpy as np

import ascendir

_HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n'


def each(given, kind, results, result="int64_t", dtype=np.int64, before=""):
    """For each element `x` of `given`, a row with the value of each expression."""
    stores = "".join(f"out[{len(results)} * i + {n}] = {text};" for n, text in enumerate(results))
    text = f"""{_HEAD}__global__ __aicore__ void k(__gm__ {kind} *in, __gm__ {result} *out) {{
        for (int i = 0; i < {len(given)}; i++) {{ {kind} x = in[i]; {before} {stores} }}
        dcci(out, ENTIRE_DATA_CACHE);
    }}"""
    out = np.zeros((len(given), len(results)), dtype)
    run = ascendir.run(ascendir.load("k.cpp", text=text), {"in": given, "out": out})
    return run.buffers["out"].reshape(out.shape).tolist()


def test_bits_are_counted():
    numbers = [0, 1, 0x28, 0x0F00_0000_0000_0000, 2**63 + 5, 2**64 - 1, 2**64 - 256]
    calls = "ScalarGetCountOfValue<1> ScalarGetCountOfValue<0> ScalarGetSFFValue<1>".split()
    calls += "ScalarGetSFFValue<0> ScalarCountLeadingZero CountBitsCntSameAsSignBit".split()

    def expected(bits):
        run = len(bits) - len(bits.lstrip(bits[0]))
        firsts = [bits[::-1].find(bit) for bit in "10"]
        leading = len(bits) - len(bits.lstrip("0"))
        return [bits.count("1"), bits.count("0"), *firsts, leading, run - 1 if run < 64 else -1]

    got = each(np.array(numbers, np.uint64), "uint64_t", [f"{call}(x)" for call in calls])
    assert got == [expected(f"{number:064b}") for number in numbers]


def test_scalars_are_rounded_in_each_mode():
    numbers = [0.0, 0.5, 1.5, 2.5, -0.5, -2.5, -2.75, 7.25, 2049.0, 2051.0, 1.0001]
    modes = "FLOOR CEIL RINT ROUND".split()
    results = [f"ScalarCast<float, int32_t, RoundMode::CAST_{mode}>(x)" for mode in modes]
    results += ["GetScalarBitcodeValue(ScalarCast<float, half, RoundMode::CAST_ODD>(x))"]
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)

    def odd(x):
        below = int(np.searchsorted(halves, abs(x), "right")) - 1
        return (below if halves[below] == abs(x) else below | 1) + 0x8000 * (x < 0)

    assert each(np.array(numbers, np.float32), "float", results) == [
        [math.floor(x), math.ceil(x), round(x), math.copysign(int(abs(x) + 0.5), x), odd(x)]
        for x in numbers
    ]


def test_tuples_pairs_and_arrays():
    before = """auto t = Std::make_tuple(x, 2.5f, x + 1); Std::get<0>(t) *= 3;
        auto [a, b, c] = t; int p, q; Std::tie(p, q) = Std::make_tuple(x - 1, 9);
        std::array<int, 3> list = {x, 4, 5}; int sum = 0; for (int n : list) sum += n;
        auto both = std::make_pair(x, 7); static_assert(Std::tuple_size<decltype(t)>::value == 3);
        static_assert(Std::is_one_of_v<int4b_t, half, int4b_t>);
        static_assert(SizeOfBits<int4b_t>::value == 4);"""
    results = ["a", "b * 2", "c", "p + q", "sum", "both.first * both.second", "CeilDiv(x, 4)"]
    assert each(np.array([10], np.int32), "int32_t", results, before=before) == [
        [30, 5, 11, 18, 19, 70, 3]
    ]
