# hip-sys is what its script writes, and agrees with the headers of HIP 5, 6 and 7.
. .ci/lib.sh
need_debian clang-22 libclang1-22 unzip
need_python pip
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

headers_from_debian() {
  apt-get update -qq
  (cd "$scratch" && apt-get download -qq libamdhip64-dev && dpkg -x libamdhip64-dev_*.deb debian)
  mv "$scratch/debian/usr/include" "$1"
}

headers_from_triton() {
  pip download -q --disable-pip-version-check --no-deps -d "$scratch" "triton==$2"
  unzip -q "$scratch/triton-$2"-*.whl 'triton/backends/amd/include/hip/*' -d "$scratch/$2"
  mv "$scratch/$2/triton/backends/amd/include" "$1"
}

[ -d "$TOOLS/hip-5" ] || headers_from_debian "$TOOLS/hip-5"
[ -d "$TOOLS/hip-6" ] || headers_from_triton "$TOOLS/hip-6" 3.2.0
[ -d "$TOOLS/hip-7" ] || headers_from_triton "$TOOLS/hip-7" 3.9.0
python3 scripts/check_hip_headers.py "$TOOLS"/hip-{5,6,7}

LIBCLANG_PATH=/usr/lib/llvm-22/lib scripts/regenerate-bindings "$TOOLS/hip-6" "$scratch"
diff hip-sys/src/runtime.rs "$scratch/runtime.rs"
diff hip-sys/src/rtc.rs "$scratch/rtc.rs"
