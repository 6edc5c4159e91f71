"""Equivalent mutants for which the prover finds no proof: by design, a pattern for the description, and the reason."""

ARGUED = {
    "learned-classifier": {
        r"^inv on D\[5] \(u\.classes\.search\.ranking\.command\[11]\)": (
            "It raises the search's radius from D = 33 to 41, and no distance exceeds D."
        ),
    },
    "ngram-classifier": {
        r"\(u\.classes\.dropped\[0]\)": (
            "The flag only chooses between two closing statuses, and a classifier does not tell them apart."
        ),
    },
    "signal-classifier": {
        r"^const0 on Y.* = \\u\.nearest  > 6'h20;": "The model's radius is D = 32, and no distance exceeds D.",
        r"^inv on B\[0] \(_0117_\[0]\).* = \\u\.encoder\.\$signature__ready  & _0117_;": (
            "A query's header is taken on its later beats and not its first. A classifier's header never changes."
        ),
        r"^const1 on B\[0].* \\u\.quantiser\.load\S*  = \S*ready\S*  & \S*valid": (
            "A free stage loads data even when there is no beat. Its valid flag stays low, so nothing uses that data."
        ),
    },
}
