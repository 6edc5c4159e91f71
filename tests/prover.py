"""ABC, the prover inside Yosys."""

from hyperloom.tools.programs import run_yosys

# This Yosys runs ABC only to map a module, so it is given a trivial one, with a script that also does the proof.
STUB = "module stub(input a, b, output y); assign y = a & b; endmodule\n"
ABC = """
write_blif stub.blif; read_aiger proof.aig; {}; write_status status.txt; write_aiger left.aig
read_blif stub.blif; strash; if -K 4
"""


def run_abc(engine, folder):
    """Run on proof.aig, and give the literals of the outputs afterwards. Those of constants are 0 and 1."""
    (folder / "stub.v").write_text(STUB)
    (folder / "proof.abc").write_text(ABC.format(engine))
    run_yosys("read_verilog stub.v; techmap; abc -lut 4 -script proof.abc", folder)
    header, *lines = (folder / "left.aig").read_bytes().split(b"\n")
    latches, outputs = map(int, header.split()[3:5])
    return [int(line) for line in lines[latches:][:outputs]]


def abc_verdict(engine, folder, cycles=None):
    """Whether the output of proof.aig stays low: `proved`, `refuted` or `undecided`."""
    if run_abc(engine, folder) == [0]:  # the provers have no opinion of a constant
        return "proved"
    status, reached, *_ = (folder / "status.txt").read_text().split()
    if status == "snl_UNK" and int(reached) + 1 == cycles:
        return "proved"
    return {"snl_UNSAT": "proved", "snl_SAT": "refuted"}.get(status, "undecided")
