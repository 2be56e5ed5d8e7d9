#!/usr/bin/env bash
# Stands for cushim-embed in the matrix's jobs. They ask for the plain build's bundles with the same arguments, and a
# bundle depends on neither the compiler nor the platform, so this copies what the plain build makes.
set -euo pipefail
plain=$(dirname "${BASH_SOURCE[0]}")/../../build

[[ $* =~ --output\ ([^ ]+) ]] || exec "$plain/tools/embed/cushim-embed" "$@"
folder=${BASH_REMATCH[1]}
[[ $* =~ --name[=\ ]([^ ]+) || $* =~ ([^/ ]+)\.cu ]]
bundle=$folder/${BASH_REMATCH[1]}

flock "$plain" ninja -C "$plain" "$bundle.cpp"
# A missing input has Ninja ask again in every build. While the times stay the same, it compiles nothing anew.
cp -p "$plain/$bundle".{cpp,hpp} "$folder"
echo "$bundle.cpp: always" >"$bundle.embed.d"
