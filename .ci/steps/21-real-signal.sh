# `search` finds a distorted excerpt of a recorded signal.
read=../shared/data/formats/exp_1_lossless.slow5
if [ -f "$read" ]; then
  scripts/check_real_signal.py target/debug/sdtw "$read"
else
  echo "skipped: there is no $read"
fi
