#!/usr/bin/env python3
"""Compiles every kernel for AMD's GPUs and reports on the machine code. No GPU is needed.

Fails if any kernel spills, if a DTW kernel leaves no room for a second wave, or if the inner loop
of the standard batch takes too many instructions a cell or waits for a load too soon.
Needs ROCM_PATH, and LLVM 22's clang, lld, objdump and readelf.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

SIMDS_PER_UNIT = 4
# The rows per lane that the planner gives the standard batch; a test in plan.rs holds it to these.
STANDARD_ROWS = (25, 32)
LEAST_LOAD_DISTANCE = 200
DTW_FILES = ("sdtw", "pairs", "windows")


@dataclass(frozen=True)
class Gpu:
    """A compute unit on gfx9; a work-group processor on later GPUs."""

    instructions_per_cell: float
    registers_per_lane: int
    register_granule: int
    most_waves: int
    shared_kib: int
    needs_clang: bool = False
    # Of the lower of the standard kernels.
    least_waves: int = 2


GPUS = {
    "gfx906": Gpu(3.25, 256, 4, 10, 64),
    "gfx908": Gpu(3.25, 256, 4, 10, 64),
    "gfx90a": Gpu(2.3, 512, 8, 8, 64, least_waves=3),
    "gfx942": Gpu(2.3, 512, 8, 8, 64, least_waves=3),
    "gfx950": Gpu(2.3, 512, 8, 8, 160, needs_clang=True),  # ROCm 6.3 predates it.
    "gfx1030": Gpu(3.3, 1024, 16, 16, 128),
    "gfx1100": Gpu(2.9, 1536, 24, 16, 128),
    "gfx1201": Gpu(2.9, 1536, 24, 16, 128),
}


@dataclass(frozen=True)
class Instruction:
    text: str
    address: int

    @property
    def name(self) -> str:
        return self.text.split()[0]


@dataclass(frozen=True)
class Kernel:
    """One function of a code object, with the numbers in its metadata."""

    file: Path
    name: str
    numbers: dict[str, int]

    def __str__(self) -> str:
        return " ".join([self.name, *(f"{name}={value}" for name, value in self.defines.items())])

    @property
    def defines(self) -> dict[str, int]:
        return {name: int(value) for name, value in re.findall(r"-(\w+)=(-?\d+)", self.file.stem)}

    @property
    def spills(self) -> int:
        """Registers that did not fit, plus words of any array that is not in registers."""
        scratch = self.numbers["private_segment_fixed_size"] // 4
        return max(self.numbers["vgpr_spill_count"], scratch) + self.numbers["sgpr_spill_count"]

    @property
    def is_standard(self) -> bool:
        plain = {"CHANNELS": 1, "COST": 0, "WAYS": 1, "PENALIZED": 0, "TRACE": 0}
        is_plain = self.name == "sdtw" and plain.items() <= self.defines.items()
        return is_plain and self.defines["ROWS"] in STANDARD_ROWS

    def waves_per_simd(self, gpu: Gpu) -> int:
        granules = -(-self.numbers["vgpr_count"] // gpu.register_granule)
        by_registers = gpu.registers_per_lane // (max(granules, 1) * gpu.register_granule)
        blocks = gpu.shared_kib * 1024 // max(self.numbers["group_segment_fixed_size"], 1)
        block_waves = -(-self.numbers["max_flat_workgroup_size"] // self.numbers["wavefront_size"])
        return min(gpu.most_waves, by_registers, -(-blocks * block_waves // SIMDS_PER_UNIT))

    def hot_loop(self) -> list[Instruction]:
        """The shortest loop that holds a whole tile, less the rare branches that lie outside it."""
        listing = run("llvm-objdump-22", f"--disassemble-symbols={self.name}", self.file)
        lines = re.findall(r"^\t(.*?) *// ([0-9A-F]+):(?:.*\+0x(\w+)>)?", listing, re.MULTILINE)
        code = [Instruction(text, int(address, 16)) for text, address, _ in lines]
        jumps = [(code[0].address + int(to, 16), int(at, 16)) for _, at, to in lines if to]
        loops = [[each for each in code if start <= each.address <= end] for start, end in jumps]
        tiles = [loop for loop in loops if sum("_min" in each.name for each in loop) >= self.cells]
        return min(tiles, key=len)

    @property
    def cells(self) -> int:
        return self.defines["ROWS"] * self.defines["COLUMNS"]


def load_distance(loop: list[Instruction]) -> int:
    """The fewest instructions between a load from device memory and the wait for it."""
    pending: list[int] = []
    distances = []
    # Twice round, as a wait may come in the next turn. Loads return in order.
    for at, instruction in enumerate(loop * 2):
        if instruction.name.startswith(("global_load", "flat_load", "buffer_load")):
            pending.append(at)
        elif wait := re.search(r"vmcnt\((\d+)\)|s_wait_loadcnt\w* (\w+)", instruction.text):
            left = int(wait[1]) if wait[1] else int(wait[2], 0) >> 8 * ("dscnt" in wait[0])
            while len(pending) > left:
                distances.append(at - pending.pop(0))
    return min(distances)


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_kernels(file: Path) -> list[Kernel]:
    kernels = []
    for entry in re.split(r"^  - ", run("llvm-readelf-22", "--notes", file), flags=re.MULTILINE):
        fields = dict(re.findall(r"^ {0,4}\.(\w+): +(\S+)$", entry, re.MULTILINE))
        numbers = {name: int(value) for name, value in fields.items() if value.isdigit()}
        if "name" in fields:
            kernels.append(Kernel(file, fields["name"], numbers))
    return kernels


def compile_with_clang(arch: str, folder: Path) -> None:
    """Compiles as hipRTC does, with its own header and device libraries."""
    lib = Path(os.environ["ROCM_PATH"]) / "lib"
    builtins = ctypes.CDLL(str(lib / "libhiprtc-builtins.so"))
    size = ctypes.c_uint.in_dll(builtins, "__hipRTC_header_size").value
    header = folder / "hiprtc_runtime.h"
    header.write_bytes((ctypes.c_char * size).in_dll(builtins, "__hipRTC_header").value)

    flags = f"""-x hip --offload-arch={arch} --offload-device-only --no-gpu-bundle-output
        -nogpuinc -nogpulib -O3 -std=c++17 -ffp-contract=off -w
        -D__HIPCC_RTC__ -D__AMDGCN_WAVEFRONT_SIZE=64"""
    command: list[str | Path] = ["clang++-22", *flags.split(), "-include", header]
    libraries = f"""ocml ockl oclc_isa_version_{arch.removeprefix("gfx")} oclc_abi_version_600
        oclc_daz_opt_off oclc_unsafe_math_off oclc_finite_only_off oclc_correctly_rounded_sqrt_on
        oclc_wavefrontsize64_on"""
    for name in libraries.split():
        command += [
            "-Xclang",
            "-mlink-builtin-bitcode",
            "-Xclang",
            lib / f"amdgcn/bitcode/{name}.bc",
        ]
    for source in folder.glob("*.hip"):
        run(*command, source, "-o", source.with_suffix(".hsaco"))


def build(sdtw: Path, options: list[str], root: Path, arch: str) -> list[Kernel]:
    if GPUS[arch].needs_clang:
        run(sdtw, "compile", *options, "--arch", arch, "-o", root, "--source-only")
        compile_with_clang(arch, root / arch)
    else:
        run(sdtw, "compile", *options, "--arch", arch, "-o", root)
    return [
        kernel for file in sorted((root / arch).glob("*.hsaco")) for kernel in read_kernels(file)
    ]


def report(arch: str, kernels: list[Kernel], show_all: bool) -> list[str]:
    """Prints the rows of one GPU, and gives the limits that it misses."""
    gpu = GPUS[arch]
    misses = []
    for kernel in kernels:
        waves, per_cell, distance = kernel.waves_per_simd(gpu), "-", "-"
        if kernel.spills:
            misses.append(f"{arch}: {kernel} spills {kernel.spills} words")
        if waves < 2 and kernel.file.stem.startswith(DTW_FILES):
            misses.append(f"{arch}: {kernel} leaves no room for a second wave")
        if kernel.is_standard:
            loop = kernel.hot_loop()
            per_cell, distance = f"{len(loop) / kernel.cells:.3f}", str(load_distance(loop))
            if len(loop) > gpu.instructions_per_cell * kernel.cells:
                misses.append(f"{arch}: {kernel} takes {per_cell} instructions a cell")
            if kernel.defines["ROWS"] == STANDARD_ROWS[0] and waves < gpu.least_waves:
                misses.append(f"{arch}: {kernel} leaves room for only {waves} waves")
            if load_distance(loop) < LEAST_LOAD_DISTANCE:
                misses.append(f"{arch}: {kernel} waits for a load after {distance} instructions")
        if kernel.is_standard or show_all:
            print(
                f"{arch:8} {per_cell:>8} {distance:>12} {kernel.numbers['vgpr_count']:9} "
                f"{kernel.spills:6} {waves:10}  {kernel}"
            )
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options, such as --channels, go to `sdtw compile`."
    )
    parser.add_argument("sdtw", type=Path, help="the binary, such as target/release/sdtw")
    parser.add_argument("--arch", nargs="+", choices=GPUS, default=list(GPUS))
    parser.add_argument("--all", action="store_true", help="list every kernel")
    args, options = parser.parse_known_args()
    if "ROCM_PATH" not in os.environ:
        parser.error("set ROCM_PATH to the folder that holds ROCm's lib/")

    misses = []
    # hipRTC compiles one program at a time, so it takes a process for each GPU to use every core.
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = list(pool.map(partial(build, args.sdtw, options, Path(root)), args.arch))
        print("target   per cell load to wait registers spills waves/SIMD  kernel")
        for arch, kernels in zip(args.arch, builds, strict=True):
            misses += report(arch, kernels, args.all)
    if misses:
        sys.exit("\n".join(misses))
    print(f"none of {sum(map(len, builds))} kernels spills")


if __name__ == "__main__":
    main()
