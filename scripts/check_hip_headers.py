#!/usr/bin/env python3
"""Checks hip-sys against the headers of other HIP releases.

The bindings are translated back to C and compiled after each release's headers, so a function,
constant or struct that differs is a compiler error.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
C_TYPES = {
    "c_char": "char",
    "c_int": "int",
    "c_uint": "unsigned",
    "c_void": "void",
    "f32": "float",
    "usize": "size_t",
}
# HIP 5's only struct is the one that later releases keep as R0000. `const` is no part of the ABI.
PREAMBLE = """
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define const
#include <hip/hip_runtime_api.h>
#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
#define HAS_RTC 1
#endif
#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#else
#define hipDeviceProp_tR0000 hipDeviceProp_t
#endif
#define SAME(a, b) _Static_assert((a) == (b), #a " differs");
"""


def declare(rust_type: str, name: str = "") -> str:
    if array := re.fullmatch(r"\[(.*); (\d+)usize\]", rust_type):
        return declare(array[1], f"{name}[{array[2]}]")
    if pointer := re.fullmatch(r"\*(?:mut|const) (.*)", rust_type):
        return declare(pointer[1], f"*{name}")
    return f"{C_TYPES.get(rust_type, rust_type)} {name}"


def guarded(name: str, check: str) -> str:
    """Leaves out what a release does not have."""
    if "R0600" in name:
        return f"#if HIP_VERSION_MAJOR >= 6\n{check}\n#endif"
    return f"#if HAS_RTC\n{check}\n#endif" if name.startswith("hiprtc") else check


def checks(bindings: str, uses: str) -> Iterator[str]:
    for name, parameters, result in re.findall(r"fn (hip\w+)\((.*?)\) -> (.*?) \{", bindings):
        types = ", ".join(declare(each) for each in re.findall(r"\w+: ([^,]+)", parameters))
        yield guarded(name, f"{declare(result, f'(*check_{name})({types})')} = {name};")
    for name, value in re.findall(r"pub const (\w+): \w+ = (\d+);", bindings):
        if re.search(rf"\b{name}\b", uses):
            yield f"SAME({name}, {value})"
    for name, body in re.findall(r"pub struct (hipDeviceProp\w+) \{(.*?)\}", bindings):
        fields = re.findall(r"pub (\w+): ([^,]+),", body)
        members = " ".join(f"{declare(rust_type, field)};" for field, rust_type in fields)
        ours = f"struct our_{name}"
        lines = [f"{ours} {{ {members} }};", f"SAME(sizeof({name}), sizeof({ours}))"]
        for field, _ in fields:
            if re.search(rf"\.{field}\b", uses):
                lines.append(f"SAME(offsetof({name}, {field}), offsetof({ours}, {field}))")
        yield guarded(name, "\n".join(lines))


def read_all(folder: str) -> str:
    text = " ".join(file.read_text() for file in sorted((ROOT / folder).glob("*.rs")))
    return " ".join(text.replace("::core::ffi::", "").split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", nargs="+", help="a folder that holds hip/hip_runtime_api.h")
    folders = parser.parse_args().include
    found = list(checks(read_all("hip-sys/src"), read_all("src/gpu")))
    source = PREAMBLE + "\n".join(found)
    compiler = ["clang-22", "-x", "c", "-", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__"]
    for folder in folders:
        subprocess.run([*compiler, "-isystem", folder], input=source, text=True, check=True)
        print(f"{folder}: {len(found)} functions, constants and structs agree")


if __name__ == "__main__":
    main()
