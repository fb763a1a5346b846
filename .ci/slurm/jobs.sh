# Submits every script in scripts/ to a real Slurm. Step 70 runs this in namespaces of its own.
# shellcheck shell=bash
set -euo pipefail
root=$PWD
source .ci/slurm/cluster.sh
binary=$root/target/debug/sdtw
export SDTW=$binary
unset SDTW_BACKEND

# The checkout and the data both get names that a careless script would trip over.
mkdir -p "$scratch/the checkout/testdata" "$scratch/Bob's \"100%j\" data"
cp -r scripts "$scratch/the checkout"
cp -r testdata/dtw testdata/normalizer "$scratch/the checkout/testdata"
scripts="$scratch/the checkout/scripts"
cd "$scratch"

# Jobs inherit the environment, and with it a stand-in for ROCm.
with_gpu() { SDTW_STAND_IN_DEVICES=2 "$root/scripts/with-stand-in" 64 "$@"; }

fail() { echo "FAILED: $*" && exit 1; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
has_line() { grep -qE -- "$2" "$1" || fail "no line of $1 matches '$2'"; }
has_ended_as() { [[ $(scontrol show job "$1") = *JobState=$2* ]] || fail "job $1 is not $2"; }

# expect JOB STATE PATTERN... checks how a batch script ended, and what it printed.
expect() {
  local pattern
  has_ended_as "$1" "$2"
  for pattern in "${@:3}"; do has_line "slurm-$1.out" "$pattern"; done
}

batch_scripts_pass_and_fail() {
  local dtw kernels throughput wrong unusable denied given
  cp -r "$root/testdata/dtw" 'wrong fixtures'
  sed -i '2s/^25 /26 /' 'wrong fixtures/0/output_dtw.raw'
  "$binary" prepare --queries 4 --query-length 100 --reference-length 2000

  dtw=$(cd 'the checkout' && sbatch --parsable --output=../slurm-%j.out scripts/run_tests_devel_dtw)
  wrong=$(sbatch --parsable "$scripts/run_tests_devel_dtw" './wrong fixtures')
  unusable=$(sbatch --parsable --gres=gpu:1 "$scripts/run_tests_devel_dtw")
  denied=$(SDTW_BACKEND=cpu sbatch --parsable --gres=gpu:1 "$scripts/run_tests_devel_dtw")
  # These can reach a GPU, but only those that were given one may use it.
  kernels=$(with_gpu sbatch --parsable "$scripts/run_tests_devel_kernels")
  given=$(with_gpu sbatch --parsable --gpus=1 "$scripts/run_tests_devel_dtw")
  throughput=$(with_gpu sbatch --parsable --gres=gpu:1 "$scripts/run_analyse_throughput")
  eventually queue_is_empty

  expect "$dtw" COMPLETED '^Passed .*/testdata/dtw/0!$' '^10/10 tests passed$' '^back end: cpu \(1 thread,'
  expect "$wrong" FAILED '^Failed ./wrong fixtures/0: ' '^9/10 tests passed$'
  expect "$unusable" FAILED 'GPU 0 cannot be used'
  expect "$denied" FAILED 'given a GPU'
  expect "$kernels" COMPLETED '^back end: cpu' '^Passed sdtw!$' '^([0-9]+)/\1 tests passed'
  expect "$given" COMPLETED '^back end: hip' '^10/10 tests passed$'
  expect "$throughput" COMPLETED '^back end: hip' '^ *12\b'
}

a_job_without_a_gpu_takes_none_even_outside_our_scripts() {
  local bare job
  bare=$(with_gpu sbatch --parsable --wrap="$(printf '%q ' "$binary" check "$root/testdata/normalizer")")
  # As under PrivateData=nodes, which does not apply to root.
  mkdir private
  cat >private/scontrol <<END
#!/bin/sh
[ "\$2" != node ] || { echo 'slurm_load_node error: Access/permission denied' >&2 && exit 1; }
exec $(type -P scontrol) "\$@"
END
  chmod +x private/scontrol
  local PATH=$PWD/private:$PATH given refused
  job=$(with_gpu sbatch --parsable "$scripts/run_tests_devel_normalizer")
  given=$(with_gpu sbatch --parsable --gres=gpu:1 "$scripts/run_tests_devel_normalizer")
  refused=$(SDTW_BACKEND=hip with_gpu sbatch --parsable "$scripts/run_tests_devel_normalizer")
  eventually queue_is_empty
  expect "$bare" COMPLETED '^back end: cpu'
  expect "$job" COMPLETED '^back end: cpu'
  expect "$given" COMPLETED '^back end: hip'
  expect "$refused" FAILED 'given no GPU'
}

has_left_the_queue() { [ -z "$(squeue --noheader --jobs="$1")" ]; }

a_job_uses_the_gpu_that_it_was_given() {
  local other job lost
  other=$(sbatch --parsable --gres=gpu:1 --wrap="echo holds \$SLURM_JOB_GPUS; sleep infinity")
  eventually grep -qs 'holds 0' "slurm-$other.out"
  job=$(with_gpu sbatch --parsable --gres=gpu:1 "$scripts/run_tests_devel_normalizer")
  # Here GPU 1 has dropped out, and the only one that answers is the other job's.
  lost=$(with_gpu env SDTW_STAND_IN_DEVICES=1 sbatch --parsable --gres=gpu:1 "$scripts/run_tests_devel_normalizer")
  eventually has_left_the_queue "$job,$lost"
  scancel "$other"
  expect "$job" COMPLETED '^back end: hip' '^6/6 tests passed$'
  expect "$lost" FAILED 'cannot be used'
}

# Runs run_sharded where GPUs work, and sets what it reports: counts, array_job, merge_job and parts.
sharded() {
  local report
  report=$(with_gpu "$scripts/run_sharded" "$@")
  counts=$(head -n 1 <<<"$report")
  array_job=$(sed -n 's/^array job: //p' <<<"$report")
  merge_job=$(sed -n 's/^merge job: //p' <<<"$report")
  parts=$(sed -n 's/^logs: //p' <<<"$report")
}

counts_are() { [ "$counts" = "$1" ] || fail "expected '$1', not '$counts'"; }

merge_has_failed() {
  eventually queue_is_empty
  has_ended_as "$merge_job" FAILED
  has_line "$parts/merge.log" "$1"
  [ "$(<"$result")" = earlier ] || fail "a failed run changed $result"
}

merge_has_written() {
  eventually queue_is_empty
  has_ended_as "$merge_job" COMPLETED
  cmp "$result" "$1"
  echo earlier >"$result"
}

prepare_search() {
  cd "Bob's \"100%j\" data"
  "$binary" prepare --queries 7 --query-length 60 --reference-length 3000
  # shellcheck disable=SC2016 # The name must never be run.
  queries='my "queries" $(exit).raw' reference="it's *.raw" result='the hits.tsv'
  mv query-string/query.raw "$queries"
  mv reference-string/random-number-string.raw "$reference"
  search=(search "$queries" "$reference" --top 2)
  "$binary" "${search[@]}" --backend cpu -o whole.tsv
  echo earlier >"$result"
}

# While the file `hold` exists, shard 1 gets a search that would take hours.
hold_shard_1() {
  head -c 400000 /dev/urandom >long.bin
  truncate -s 100M longer.bin
  cat >held-sdtw <<END
#!/usr/bin/env bash
printf %s "\$SLURM_ARRAY_TASK_ID" >>started
if [ -e hold ] && [ "\$SLURM_ARRAY_TASK_ID" = 1 ]; then
  exec $(printf %q "$binary") search long.bin longer.bin --dtype uint8 --backend cpu "\${@:4:2}"
fi
exec $(printf %q "$binary") "\$@"
END
  chmod +x held-sdtw
  touch hold
}

only_shard_1_is_running() {
  [ "$(squeue --noheader --array --jobs="$array_job" --format=%K)" = 1 ] && grep -qs '^back end' "$parts/1.log"
}

a_cancelled_shard_alone_runs_again() {
  local SDTW=$PWD/held-sdtw task
  hold_shard_1
  sharded -n 3 -o "$result" "${search[@]}"
  eventually only_shard_1_is_running
  has_line "$parts/2.log" '^back end: hip'
  task=${array_job}_1

  sharded -n 3 -o "$result" "${search[@]}"
  counts_are '3 shards: 2 done, 1 in the queue, 0 to submit'
  scancel "$task"
  merge_has_failed 'missing or failed: 1\.'
  [ -z "$(find "$parts" -name '*1.part*')" ] || fail 'the cancelled shard left a file'

  rm hold started
  sharded -n 3 -o "$result" "${search[@]}"
  merge_has_written whole.tsv
  [ "$(<started)" = 1 ] || fail "shards $(<started) ran again"

  : >"$parts/2.part"
  sharded -n 3 -o "$result" "${search[@]}"
  counts_are '3 shards: 2 done, 0 in the queue, 1 to submit'
  merge_has_written whole.tsv
}

stale_and_failed_shards_are_errors() {
  sharded --cpu -n 2 -o "$result" --merge=--hold "${search[@]}"
  eventually has_left_the_queue "$array_job"
  # The same size and modification time, with a bad value in the last query.
  sed '$s/^./x/' "$queries" >changed
  touch -r "$queries" changed
  cp -p changed "$queries"
  scontrol release "$merge_job"
  merge_has_failed '^error: stale'

  sharded --cpu -n 2 -o "$result" "${search[@]}"
  counts_are '2 shards: 0 done, 0 in the queue, 2 to submit'
  # Shard 0 succeeds, so it never decoded the other's queries.
  merge_has_failed 'missing or failed: 1\.'
  has_line "$parts/1.log" 'my "queries"'
}

more_shards_than_queries_merge_as_json() {
  local search=(search "$root/testdata/search/query.txt" "$reference" "$reference" --path --normalize=rolling --stretch 2)
  "$scripts/run_sharded" --cpu --shards=3 --at-once=2 --time=5 --wait -o hits.json "${search[@]}"
  "$binary" "${search[@]}" --backend cpu -o whole.json
  cmp whole.json hits.json
}

a_merge_is_pending() { [[ $(squeue --noheader --states=PENDING --format=%j) = *-merge* ]]; }

waiting_for_a_cancelled_merge_fails() {
  "$scripts/run_sharded" --cpu -n 1 --hold --wait -o never.tsv "${search[@]}" &
  eventually a_merge_is_pending
  scancel --state=PENDING
  if wait $!; then fail 'run_sharded --wait succeeded without a result'; fi
}

map_shards_a_folder_that_also_gets_the_result() {
  local map=(map ref.fa .)
  "$root/target/debug/examples/simulate_reads" . --genome-length 2000 --reads 7 --foreign-reads 1
  "$binary" "${map[@]}" --backend cpu -o whole.paf
  sharded -n 3 -o "$result" "${map[@]}"
  merge_has_written whole.paf
}

wrong_usage_submits_nothing() {
  local arguments status
  for arguments in '-n 0 -o x search a b' '-n 2 search a b' '-n 2 -o x matrix a b' '-n 2 -o x search - b' \
    '-n 21 -o x search a b' '-n 2 -o x search a b --tpo 3' '-n 2 -o x search a b --cost cubic' \
    '-n 2 -o x search a b -o y' '-n 2 -o x search a b --backend cpu' '-n 2 -o whole.tsv search whole.tsv b'; do
    status=0
    # shellcheck disable=SC2086 # The words are meant to split.
    "$scripts/run_sharded" $arguments 2>/dev/null || status=$?
    [ $status = 2 ] || fail "run_sharded $arguments ended with $status"
  done
  queue_is_empty
}

steps=(
  batch_scripts_pass_and_fail
  a_job_without_a_gpu_takes_none_even_outside_our_scripts
  a_job_uses_the_gpu_that_it_was_given
  prepare_search
  a_cancelled_shard_alone_runs_again
  stale_and_failed_shards_are_errors
  more_shards_than_queries_merge_as_json
  waiting_for_a_cancelled_merge_fails
  map_shards_a_folder_that_also_gets_the_result
  wrong_usage_submits_nothing
)
for step in "${steps[@]}"; do
  echo "--- $step"
  "$step"
done
