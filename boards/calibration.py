"""What each kind of part adds to an estimate. `benchmarks/estimate.py --fit` writes this file."""

WEIGHTS: dict[str, dict[str, dict[str, float]]] = {
    "ecp5": {
        "luts": {
            "luts": 0.98,
            "sum_bits": 1.03,
            "compare_bits": 1.57,
            "ram_luts": 1.0,
            "choices": 1.25,
            "shared_luts": 0.0,
            "critical_luts": 0.9,
            "constant_bits": 0.15,
            "set_flops": 0.0,
            "enables": 0.0,
        },
        "ffs": {
            "flops": 1.0,
            "shifted_flops": 0.62,
        },
    },
    "ice40": {
        "luts": {
            "luts": 0.99,
            "sum_bits": 0.75,
            "compare_bits": 0.94,
            "ram_luts": 1.0,
            "choices": 1.08,
            "shared_luts": 0.0,
            "critical_luts": 0.3,
            "constant_bits": 0.25,
            "set_flops": 0.85,
            "enables": 0.43,
        },
        "ffs": {
            "flops": 1.0,
            "shifted_flops": 0.55,
        },
        "logic_cells": {
            "luts": 0.99,
            "sum_bits": 1.06,
            "compare_bits": 1.6,
            "ram_luts": 1.0,
            "choices": 0.97,
            "shared_luts": 0.0,
            "critical_luts": 0.3,
            "constant_bits": 0.27,
            "set_flops": 0.0,
            "enables": 0.26,
            "lone_flops": 0.98,
        },
    },
    "xilinx": {
        "luts": {
            "luts": 0.92,
            "sum_bits": 0.0,
            "compare_bits": 1.06,
            "ram_luts": 1.0,
            "choices": 0.95,
            "shared_luts": 0.18,
            "critical_luts": 0.85,
            "constant_bits": 0.62,
            "set_flops": 0.0,
            "enables": 0.0,
        },
        "ffs": {
            "flops": 1.0,
            "shifted_flops": 0.0,
        },
    },
    "gowin": {
        "luts": {
            "luts": 0.96,
            "sum_bits": 1.07,
            "compare_bits": 1.48,
            "ram_luts": 1.0,
            "choices": 1.34,
            "shared_luts": 0.1,
            "critical_luts": 0.82,
            "constant_bits": 0.22,
            "set_flops": 0.0,
            "enables": 0.0,
        },
        "ffs": {
            "flops": 1.0,
            "shifted_flops": 0.57,
        },
    },
}
