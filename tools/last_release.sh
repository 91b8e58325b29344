#!/usr/bin/env bash
# Builds the last release from the repository's history, and leaves it at build/last-release/drover.
set -euo pipefail
cd "$(dirname "$0")/.."

release=e170c17
folder=build/last-release
[[ ! -x $folder/drover ]] || exit 0
echo "dev: building the last release, $release" >&2
mkdir -p $folder/source
git archive $release | tar -x -C $folder/source
$folder/source/dev build >/dev/null
mv $folder/source/build/drover $folder/drover
rm -rf $folder/source
