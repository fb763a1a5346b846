# What every Slurm script shares: finding the binary, and keeping to the devices that the job has.
# shellcheck shell=bash

root=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/../..")

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the full path of $SDTW, or else of this checkout's release build, or else of sdtw on PATH.
find_sdtw() {
  local found
  if [ -n "${SDTW:-}" ]; then
    found=$(type -P -- "$SDTW") || die "SDTW names $SDTW, which is no program"
  else
    found=$(type -P -- "$root/target/release/sdtw" || type -P sdtw) ||
      die "there is no sdtw; run 'cargo build --release' in $root, or set SDTW to the program"
  fi
  realpath -- "$found"
}

# Sets device_flags, so that sdtw uses the GPU that the job was given and never another job's.
choose_device() {
  local job node
  device_flags=()
  [ -n "${SLURMD_NODENAME:-}" ] || return 0
  # A site may hide jobs and nodes from their users.
  job=$(scontrol show job "$SLURM_JOB_ID" 2>/dev/null) || job=''
  if [ -n "${SLURM_JOB_GPUS:-${SLURM_STEP_GPUS:-}}" ] || [[ $job =~ (TRES|TresPer[A-Za-z]+)=[^[:space:]]*gpu ]]; then
    [ "${SDTW_BACKEND:-}" != cpu ] || die "this job was given a GPU, but SDTW_BACKEND is cpu"
    device_flags=(--device 0)
  elif [[ ! ${SDTW_BACKEND:-auto} =~ ^(auto|cpu)$ ]]; then
    # Only a GPU that Slurm is known not to hand out is free to take.
    if ! node=$(scontrol show node "$SLURMD_NODENAME" 2>/dev/null) || [[ $node =~ Gres=[^[:space:]]*gpu ]]; then
      die "SDTW_BACKEND is $SDTW_BACKEND, but this job was given no GPU; add --gres=gpu:1"
    fi
  fi
}

# Becomes `sdtw ARGUMENTS...` on the job's device, so that signals sent to the job reach it.
exec_sdtw() {
  local sdtw
  sdtw=$(find_sdtw)
  choose_device
  exec "$sdtw" "$@" ${device_flags[@]+"${device_flags[@]}"}
}
