# Every shell script: those named *.sh, and those whose first line names bash.
source .ci/lib.sh
need_debian shellcheck
{
  git ls-files '*.sh'
  git grep -n '^#!/usr/bin/env bash' | sed -n 's/:1:#!.*//p'
} | sort -u | xargs -d '\n' shellcheck --shell=bash --external-sources --source-path=scripts:scripts/slurm
