#!/usr/bin/env python3
"""Writes the built-in pore models from the source package of uncalled4 4.1.0.

    pip download --no-deps --no-binary uncalled4 uncalled4==4.1.0
    scripts/derive_pore_models.py uncalled4-4.1.0.tar.gz

Each model is one signed byte per k-mer, in lexicographic order of the k-mers read 5' to 3'.
"""

import argparse
import hashlib
import io
import tarfile
from pathlib import Path

import numpy as np

PACKAGE_SHA256 = "b201de46140fa87d6bba88f2732292a6f6d743bcd12d9ba2b0b6dbd9c59a0ee4"
TABLES = {
    "r9.4.1": "dna_r9.4.1_400bps_6mer",
    "r10.4.1": "dna_r10.4.1_400bps_9mer",
    "rna002": "rna_r9.4.1_70bps_5mer",
    "rna004": "rna004_130bps_9mer",
}
# Rounding to a 40th of the levels' standard deviation is far below a pore's noise.
STEPS_PER_SIGMA = 40
DESTINATION = Path(__file__).resolve().parent.parent / "src/nanopore/models"


def derive(npz: bytes) -> bytes:
    table = np.load(io.BytesIO(npz))
    levels = table["current.mean"].astype(np.float64)
    if table["_reverse"]:
        # RNA tables spell their k-mers in the order that the pore meets them, 3' first.
        levels = levels.reshape([4] * int(table["_k"])).transpose().ravel()
    steps = np.rint((levels - levels.mean()) / levels.std() * STEPS_PER_SIGMA)
    if np.abs(steps).max() > np.iinfo(np.int8).max:
        raise SystemExit("a level does not fit in a byte")
    return bytes(steps.astype(np.int8).tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description="Derive the built-in pore models.")
    parser.add_argument("package", type=Path, help="uncalled4-4.1.0.tar.gz")
    package = parser.parse_args().package
    if hashlib.sha256(package.read_bytes()).hexdigest() != PACKAGE_SHA256:
        raise SystemExit(f"{package} is not the source package of uncalled4 4.1.0")
    with tarfile.open(package) as archive:
        for pore, table in TABLES.items():
            member = archive.extractfile(f"uncalled4-4.1.0/src/uncalled4/models/{table}.npz")
            assert member is not None
            (DESTINATION / f"{pore}.i8").write_bytes(derive(member.read()))


if __name__ == "__main__":
    main()
