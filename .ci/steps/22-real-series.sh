# `search` finds the labelled strides, spoken digits and heartbeats of real recordings.
series=../shared/data/series
if [ -d "$series" ]; then
  source .ci/lib.sh
  need_python numpy
  python scripts/check_series.py target/debug/sdtw "$series"
else
  echo "SKIPPED: there is no $series"
fi
