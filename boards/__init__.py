"""Real targets: board tops, bitstreams, and FPGA and ASIC reports."""
