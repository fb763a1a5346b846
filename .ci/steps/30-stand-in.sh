# The HIP host path and every kernel, run on the CPU at both wave widths.
. .ci/lib.sh
need_debian clang-22
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r testdata/dtw "$scratch/fixtures"

# MI250 has packed floats and waves of 64; MI100 lacks the former, and Radeon has waves of 32.
for arch in gfx90a gfx908 gfx1100; do
  stand_in=(scripts/with-stand-in "$arch" env "SDTW_CACHE_DIR=$scratch/cache")
  "${stand_in[@]}" target/debug/sdtw compile --arch "$arch"
  # From here on the compiler fails, so `compile` must have covered every kernel that runs.
  stand_in+=(SDTW_STAND_IN_CXX=false)
  "${stand_in[@]}" target/debug/sdtw check --backend hip
  "${stand_in[@]}" target/debug/sdtw check --backend hip "$scratch/fixtures"
  "${stand_in[@]}" cargo test --locked --quiet --tests -- --ignored gpu
done

cargo test --locked --test gpu -- --ignored stand_in::
