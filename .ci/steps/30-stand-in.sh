# The HIP host path and every kernel, run on the CPU at both wave widths.
# scripts/with-stand-in keeps the compiled kernels, so later tests and steps find them.
. .ci/lib.sh
need_debian clang-22
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r testdata/dtw "$scratch/fixtures"

on() {
  scripts/with-stand-in "$@"
}

# MI250 has packed floats and waves of 64. In a cache that holds only what `compile` put there, and
# with a compiler that fails, `check` shows that `compile` covers every kernel that it runs.
kept=$(on gfx90a printenv SDTW_CACHE_DIR)
on gfx90a env "SDTW_CACHE_DIR=$scratch/cache" target/debug/sdtw compile --arch gfx90a
cached=(gfx90a env "SDTW_CACHE_DIR=$scratch/cache" SDTW_STAND_IN_CXX=false)
on "${cached[@]}" target/debug/sdtw check --backend hip
on "${cached[@]}" target/debug/sdtw check --backend hip "$scratch/fixtures"
mkdir -p "$kept"
cp -n "$scratch"/cache/* "$kept"
on gfx90a cargo test --locked --quiet --tests -- --ignored gpu

# Radeon has waves of 32 and an order of its own; MI100 has neither that nor packed floats.
on gfx1100 cargo test --locked --quiet --tests -- --ignored gpu
on gfx1100 target/debug/sdtw check --backend hip
on gfx908 target/debug/sdtw check --backend hip --kernel sdtw

cargo test --locked --test gpu -- --ignored stand_in::
