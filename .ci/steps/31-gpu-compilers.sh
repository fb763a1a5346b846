# The vendors' own compilers on every kernel, AMD's machine code, and AMD's runtime with no device.
. .ci/lib.sh
need_debian clang-22 lld-22 llvm-22 clang-tools-22
need_python nvidia-cuda-nvrtc-cu12
export ROCM_PATH=$TOOLS/rocm-6.3
[ -e "$ROCM_PATH/lib/libhiprtc.so" ] ||
  micromamba create -q -y -p "$ROCM_PATH" -c conda-forge hip-runtime-amd=6.3.3 rocm-device-libs
SDTW_CACHE_DIR=$(mktemp -d)
export SDTW_CACHE_DIR
trap 'rm -rf "$SDTW_CACHE_DIR"' EXIT

cargo test --locked --test gpu -- --ignored rocm::
target/debug/sdtw compile --arch sm_90
python3 scripts/amd_machine_code.py target/debug/sdtw
