#!/bin/bash
# Run from the folder that build.sh filled. Fuzzes each target (by default all, on a core each) for SECONDS,
# and leaves logs and findings in OUTDIR. Fails if there is a finding.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
seconds=${1:?usage: run.sh SECONDS OUTDIR [TARGET...]}
out=${2:?usage: run.sh SECONDS OUTDIR [TARGET...]}
shift 2
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(ls "$here/seeds")
mkdir -p "$out"
grown=$(mktemp -d)
trap 'rm -rf "$grown"' EXIT
export UBSAN_OPTIONS=print_stacktrace=1

# libFuzzer stops at a finding, so it is started again for the time that is left.
fuzz() {
  local end=$((SECONDS + seconds)) starts=0
  mkdir "$grown/$1"
  while [ $SECONDS -lt $end ] && [ $((starts++)) -lt 20 ]; do
    SIXFOLD_FUZZ_TARGET=$1 "$here/fuzz_readers" "$grown/$1" "$here/seeds/$1" -dict="$here/words.dict" \
      -max_total_time=$((end - SECONDS)) -max_len=8192 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=512 \
      -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$out/finding-$1-" >>"$out/$1.log" 2>&1 || true
  done
}
for target in "${targets[@]}"; do fuzz "$target" & done
wait

failed=0
for target in "${targets[@]}"; do
  runs=$(awk '/number_of_executed_units/ {n += $2} END {print n + 0}' "$out/$target.log")
  findings=$(find "$out" -name "finding-$target-*" | wc -l)
  echo "$target: $runs inputs, $findings findings"
  if [ "$runs" -eq 0 ] || [ "$findings" -gt 0 ]; then failed=1; fi
done
exit $failed
