"""What each kind of part adds to an estimate. `benchmarks/estimate.py --fit` writes this file."""

WEIGHTS: dict[str, dict[str, dict[str, float]]] = {
    "ecp5": {
        "luts": {
            "luts": 0.99,
            "shared_luts": 0.25,
            "sum_bits": 1.34,
            "compare_bits": 1.19,
            "constant_bits": 0.0,
            "ram_luts": 0.98,
            "choices": 0.51,
            "enables": 0.15,
        },
        "ffs": {
            "flops": 0.99,
        },
    },
    "ice40": {
        "luts": {
            "luts": 0.95,
            "shared_luts": 0.13,
            "sum_bits": 1.14,
            "compare_bits": 0.75,
            "constant_bits": 0.0,
            "ram_luts": 1.0,
            "choices": 0.74,
            "enables": 0.82,
        },
        "ffs": {
            "flops": 0.97,
        },
        "logic_cells": {
            "luts": 0.98,
            "shared_luts": 0.28,
            "sum_bits": 1.59,
            "compare_bits": 1.43,
            "constant_bits": 0.2,
            "ram_luts": 1.0,
            "choices": 0.85,
            "enables": 0.75,
            "lone_flops": 0.77,
        },
    },
    "xilinx": {
        "luts": {
            "luts": 0.97,
            "shared_luts": 0.21,
            "sum_bits": 0.37,
            "compare_bits": 0.34,
            "constant_bits": 0.0,
            "ram_luts": 0.97,
            "choices": 0.52,
            "enables": 0.45,
        },
        "ffs": {
            "flops": 0.93,
        },
    },
    "gowin": {
        "luts": {
            "luts": 0.98,
            "shared_luts": 0.2,
            "sum_bits": 1.55,
            "compare_bits": 1.44,
            "constant_bits": 0.0,
            "ram_luts": 0.98,
            "choices": 0.46,
            "enables": 0.08,
        },
        "ffs": {
            "flops": 0.99,
        },
    },
}
