"""Launches of the vendor's samples, each with the result of its formula in our own numpy.

Shapes, types and tolerances are the sample's. So are the inputs' ranges, unless they would hide a
fault, as constant inputs do. What a host gets from the vendor's tiling library is ours.
"""
