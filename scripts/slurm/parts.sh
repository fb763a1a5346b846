# The parts of a sharded run. Callers set output, shards, sdtw and the array command.
#
#   OUTPUT.parts/current          the fingerprint of the latest submission
#   OUTPUT.parts/FINGERPRINT/     I.part, its checksum in I.done once it is whole, I.log, merge.log
# shellcheck shell=bash disable=SC2154

# Lists the size and times of each file that an argument names. Reading them would take too long.
describe_inputs() {
  local argument path
  for argument in "${command[@]:1}"; do
    path=${argument#--*=}
    [[ $path = /* ]] || path=./$path
    if [ -f "$path" ]; then
      find -L "$path" -printf '%p %s %T@ %C@\0'
    elif [ -d "$path" ]; then
      # Only reads: the folder may hold this run's own results.
      find -L "$path" -type f -iregex '.*\.[sb]low5\|.*\.\(pod\|fast\)5' -printf '%p %s %T@ %C@\0' | LC_ALL=C sort -z
    fi
  done
}

# Changes with the program, its arguments, its inputs and the number of shards.
fingerprint() {
  { sha256sum <"$sdtw" && printf '%s\0' "$shards" "$(pwd -P)" "${command[@]}" && describe_inputs; } | sha256sum | cut -c1-16
}

# Whether shard $2 in folder $1 is whole, and still as it was written.
is_done() {
  [ -f "$1/$2.part" ] && [ -f "$1/$2.done" ] && sha256sum <"$1/$2.part" | cmp -s - "$1/$2.done"
}
