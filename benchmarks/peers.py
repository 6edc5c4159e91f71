"""The model beside faiss, torchhd and bhv, on one core in one run. Usage: peers.py [--data DIR] [PART]..."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import torch
import torchhd
from bhv import DIMENSION
from bhv.native import NativePackedBHV
from measuring import best
from threadpoolctl import threadpool_limits

from hyperloom.files import read_training
from hyperloom.model import Classifier, Dataset, ItemMemory, bundle, random, train

DIM = 10_000
BATCHES = (1, 4, 32, 256)
Row = tuple[str, float, dict[str, float]]  # the work, our seconds, and each peer's


def search(_: Path) -> Iterator[Row]:
    for count, stored in ((1000, 1000), (1, 100_000)):
        queries, rows = random(count, dim=DIM, seed=1), random(stored, dim=DIM)
        index, memory = faiss.IndexBinaryFlat(8 * rows.to_bytes().shape[1]), ItemMemory.holding(rows)
        index.add(rows.to_bytes())
        assert np.array_equal(index.search(queries.to_bytes(), 1)[0][:, 0], memory.nearest(queries).distances)
        peers = {"faiss": best(partial(index.search, queries.to_bytes(), 1))}
        yield f"Nearest of {stored:,} rows, for a batch of {count:,}", best(partial(memory.nearest, queries)), peers


def operations(_: Path) -> Iterator[Row]:
    """At bhv's one dimension. It has no batches, so it is called in a loop."""
    for inputs, batch in ((2, 1000), (2, 10_000), (1, 1000), (1, 10_000), (3, 1000), (31, 100), (1001, 4)):
        ours = random(inputs * batch, dim=DIMENSION).reshape(inputs, batch)
        bools = torchhd.BSCTensor(torch.from_numpy(ours.to_bools()))
        by_sample = bools.swapaxes(0, 1).contiguous()
        natives = [[NativePackedBHV.rand() for _ in range(inputs)] for _ in range(batch)]
        name, mine, torch_work, native = {
            2: ("binds", lambda x: x[0] ^ x[1], partial(torchhd.bind, *bools[:2]), lambda x: x[0] ^ x[1]),
            1: ("permutes", lambda x: x[0].permute(1), partial(torchhd.permute, bools[0]), lambda x: x[0].roll_bits(1)),
        }.get(
            inputs, (f"bundles of {inputs:,}", bundle, partial(torchhd.multiset, by_sample), NativePackedBHV.majority)
        )
        peers = {"torchhd": best(torch_work), "bhv": best(lambda f=native, each=natives: list(map(f, each)))}
        yield f"{batch:,} {name}", best(partial(mine, ours)), peers


def torchhd_encoder(model: Classifier, vsa: str) -> Callable[[torch.Tensor], torch.Tensor]:
    """As in torchhd's own examples."""
    features, codes = model.encoder.quantiser.features, model.encoder.quantiser.top + 1
    if model.encoder.name == "projection":
        projection = torchhd.embeddings.Projection(features, DIM)
        return lambda batch: torchhd.normalize(projection(batch))
    if model.encoder.name == "ngram":
        symbols = torchhd.embeddings.Random(codes, DIM, vsa)
        return lambda batch: torchhd.normalize(torchhd.ngrams(symbols(batch), 3))
    keys, levels = torchhd.random(features, DIM, vsa), torchhd.embeddings.Level(codes, DIM, vsa)
    return lambda batch: torchhd.normalize(torchhd.multiset(torchhd.bind(keys, levels(batch))))


def torchhd_seconds(model: Classifier, test: Dataset) -> float:
    """For each sample, at the best batch size and kind of vector. Texts have the mean length, so need no padding."""
    is_projection, times = model.encoder.name == "projection", []
    length = round(model.samples(test.data).lengths.mean())
    for vsa in ("MAP",) if is_projection else ("MAP", "BSC"):
        encode, classes = torchhd_encoder(model, vsa), torchhd.random(len(model.labels), DIM, vsa)
        for size in BATCHES if is_projection else BATCHES[:2]:  # larger ones leave the cache, and are slower
            batch = torch.rand(size, model.encoder.quantiser.features)
            batch = torch.randint(model.encoder.quantiser.top, (size, length)) if test.is_text else batch
            work = partial(
                lambda encode, x, classes: torchhd.dot_similarity(encode(x), classes).argmax(-1), encode, batch, classes
            )
            times.append(best(work) / size)
    return min(times)


def classifiers(data: Path) -> Iterator[Row]:
    for name, sample, encoders in (
        ("isolet.npz", "An ISOLET sample", "record projection"),
        ("mnist.npz", "An MNIST sample", "record projection"),
        ("languages", "A sentence", "ngram"),
    ):
        training, test = read_training(data / name)
        some, test = training[:: len(training) // 1000], test[:: len(test) // 1500]
        for encoder in encoders.split():
            model = train(some, holdout=0, encoder=encoder, dim=DIM, one_pass=True).model
            ours = best(partial(model.classify, test.data)) / len(test)
            yield f"{sample}, `{encoder}`", ours, {"torchhd": torchhd_seconds(model, test)}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (search, operations, classifiers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the data sets, without which classifiers are left out")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    args = parser.parse_args()
    torch.set_num_threads(1)
    print("| Work | Microseconds | Times as fast as |\n|---|---|---|")
    with threadpool_limits(1), torch.no_grad():
        for part in args.parts or list(parts)[: 3 if args.data else 2]:
            for work, ours, peers in parts[part](args.data):
                ratios = "; ".join(f"{peer}: {float(f'{theirs / ours:.2g}'):g}" for peer, theirs in peers.items())
                print(f"| {work} | {1e6 * ours:,.0f} | {ratios} |", flush=True)
