# `search` agrees with dtaidistance, tslearn and librosa.
source .ci/lib.sh
need_python numpy dtaidistance==2.5.1 tslearn==0.11.0 librosa==0.11.0
python scripts/compare_peers.py target/debug/sdtw
