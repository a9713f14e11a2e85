#!/usr/bin/env bash
# Names the folder and the cache entry for the model's memory. With no model there is none to keep.
set -euo pipefail

[[ -n ${INPUT_MODEL:-}${VETDIFF_MODEL:-}${MODEL:-} ]] || exit 0

# A branch's name is anyone's text, so only its hash goes into a path or a key.
digest=$(printf '%s\n' "$JOB_PART" "$SUBJECT" | git -C "$RUNNER_TEMP" hash-object --stdin)
# Outside the checkout, so that nothing committed can pass for memory.
folder=$RUNNER_TEMP/vetdiff/memory-${digest:0:16}
prefix=vetdiff-memory-${digest:0:16}-
mkdir -p "$folder"

# A cache entry never changes, so each attempt saves its own and restores the newest.
{
  echo "folder=$folder"
  echo "prefix=$prefix"
  echo "key=$prefix$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
} >> "$GITHUB_OUTPUT"
