#!/usr/bin/env bash
# Times `sdtw map`, whole process, on simulated reads, and scores its calls.
#
#   scripts/bench_map.sh [SMALL_READS [LARGE_READS [MAP FLAGS...]]]
#
# SMALL_READS go against 30 kb and LARGE_READS against 5 Mb; the defaults suit a few CPU cores.
# SDTW and SIMULATE name the programs, which are otherwise built.
set -euo pipefail
small=${1:-10000} large=${2:-100}
flags=("${@:3}")
if [ -z "${SDTW:-}" ] || [ -z "${SIMULATE:-}" ]; then
  root=$(dirname "$0")/..
  cargo build --release --manifest-path "$root/Cargo.toml" --bin sdtw --example simulate_reads
  SDTW=$root/target/release/sdtw SIMULATE=$root/target/release/examples/simulate_reads
fi
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# Arguments: genome bases, reads from it, foreign reads, bases in a read.
bench() {
  echo "== $1 bases; $2 reads from them and $3 foreign, of $4 bases"
  "$SIMULATE" "$dir" --genome-length "$1" --reads "$2" --foreign-reads "$3" --read-length "$4"
  # The first run fills the kernel cache.
  for run in warm-up timed; do
    TIMEFORMAT="$run: %R s wall, %U s user, %S s system"
    time "$SDTW" map "$dir/ref.fa" "$dir/reads.blow5" -o "$dir/calls.paf" "${flags[@]}"
  done
  "$SDTW" eval "$dir/truth.paf" "$dir/calls.paf" --json
}

bench 30000 "$small" 0 1000
bench 5000000 "$large" 0 1000
bench 30000 $((small / 10)) 0 10000
bench 30000 0 $((small / 4)) 1000
bench 5000000 0 $((large / 10)) 1000
