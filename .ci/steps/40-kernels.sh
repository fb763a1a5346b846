# dice, pid-rollout and matmul against calculations that share no code with them.
. .ci/lib.sh
need_python numpy
python3 scripts/check_kernels.py target/debug/sdtw --backend cpu
