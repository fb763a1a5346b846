# The Slurm scripts, on a real slurmctld, slurmd and munge.
source .ci/lib.sh
need_debian slurmctld slurmd slurm-client munge iproute2 clang-22
cargo build --locked --bin sdtw --example simulate_reads

# No other network can reach the daemons, and no process outlives the step.
unshare --net --pid --mount-proc --kill-child bash .ci/slurm/jobs.sh
