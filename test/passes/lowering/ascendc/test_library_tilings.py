"""The library's tilings lie in an operator's own, so their sizes place the fields after them."""

import numpy as np
from cxx_kernel import cxx_kernel

import ascendir

SIZES = {
    "SoftMaxTiling": 16 * 4,
    "AscendC::tiling::TopkTiling": 24 * 4 + 8 * 2,
    "optiling::LayerNormTiling": 26 * 4,
    "RmsNormTiling": 12 * 4,
    "ConfusionTransposeTiling": 18 * 4,
    "Mc2InitTiling": 64,
    "Mc2HcommCfg": 280,
    "Mc2CcTiling": 512,
}


def test_tilings_have_the_vendors_sizes():
    body = "".join(f"y.SetValue({n}, sizeof({name}));" for n, name in enumerate(SIZES))
    run = ascendir.run(cxx_kernel(body, buffers={"y": "int32_t"}), [np.zeros(8, np.int32)])
    assert run.buffers["y_"].view(np.int32).tolist() == list(SIZES.values())
