# `distance` and window search agree with tslearn, aeon, stumpy and the UCR Suite.
source .ci/lib.sh
need_python numpy pandas scikit-learn deprecated tslearn==0.11.0 stumpy==1.14.1
# Its upper bounds on numba and pandas would downgrade those of the other steps.
need_python --no-deps aeon==1.6.0
python scripts/compare_pairs.py target/debug/sdtw ../shared/data/series
