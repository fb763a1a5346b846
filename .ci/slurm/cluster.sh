# Starts a one-node Slurm with 4 CPUs and 2 GPUs in $scratch, and stops it on exit.
# The daemons listen on every address, so source this only inside a network namespace.
# shellcheck shell=bash

scratch=$(mktemp -d)
daemons=()

stop_cluster() {
  local status=$?
  [ $status = 0 ] || find "$scratch" \( -name '*.log' -o -name 'slurm-*.out' \) -exec tail -n 8 {} +
  kill "${daemons[@]}"
  wait
  rm -rf "$scratch"
  exit $status
}
trap stop_cluster EXIT

# Waits until a command succeeds, for two minutes at most.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "timed out: $*" && return 1; }
    sleep 0.2
  done
}

node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }

ip link set lo up
# With 127.0.0.1 alone, name look-up takes the host to be without IPv4.
ip address add 127.0.0.2/8 dev lo

host=$(hostname -s)
etc=$scratch/cluster
mkdir -p "$etc/state" "$etc/spool"
for gpu in 0 1; do mknod "$etc/gpu$gpu" c 1 3; done
echo "Name=gpu File=$etc/gpu[0-1]" >"$etc/gres.conf"
export SLURM_CONF=$etc/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=ci
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$etc/munge.socket
StateSaveLocation=$etc/state
SlurmdSpoolDir=$etc/spool
SlurmctldPidFile=$etc/slurmctld.pid
SlurmdPidFile=$etc/slurmd.pid
MailProg=/bin/true
MpiDefault=none
# Nothing enforces the grant, so the jobs must keep to it themselves.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=20
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000 Gres=gpu:2
PartitionName=only Nodes=ALL Default=YES State=UP
END

(umask 077 && head -c 128 /dev/urandom >"$etc/munge.key")
munged --foreground --force --key-file="$etc/munge.key" --socket="$etc/munge.socket" \
  --pid-file="$etc/munge.pid" --seed-file="$etc/munge.seed" &>"$etc/munged.log" &
daemons+=($!)
eventually test -S "$etc/munge.socket"
for daemon in slurmctld slurmd; do
  "$daemon" -D &>"$etc/$daemon.log" &
  daemons+=($!)
done
eventually node_is_idle
