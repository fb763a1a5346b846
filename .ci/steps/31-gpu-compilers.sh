# The vendors' own compilers, old and new; AMD's machine code; and AMD's runtime with no device.
. .ci/lib.sh
need_debian clang-22 lld-22 llvm-22 clang-tools-22
need_python pip
share_kernel_cache

need_rocm 6.0
python3 scripts/amd_machine_code.py target/debug/sdtw --arch gfx906 gfx908 gfx90a gfx942
need_rocm 6.3
python3 scripts/amd_machine_code.py target/debug/sdtw
cargo test --locked --test gpu -- --ignored rocm::

need_nvrtc() {
  [ -d "$TOOLS/$1" ] || pip install -q --disable-pip-version-check --no-deps --target "$TOOLS/$1" "$2"
}
need_nvrtc nvrtc-11 nvidia-cuda-nvrtc-cu11==11.8.89
need_nvrtc nvrtc-13 'nvidia-cuda-nvrtc==13.*'
export OLD_NVRTC=$TOOLS/nvrtc-11/nvidia/cuda_nvrtc NEW_NVRTC=$TOOLS/nvrtc-13/nvidia/cu13
cargo test --locked --test gpu -- --ignored nvrtc::
CUDA_HOME=$OLD_NVRTC target/debug/sdtw compile --arch sm_90
CUDA_HOME=$NEW_NVRTC target/debug/sdtw compile --arch sm_90
# GPUs before Volta signal in a way of their own.
CUDA_HOME=$OLD_NVRTC target/debug/sdtw compile --arch sm_60 --channels 100
