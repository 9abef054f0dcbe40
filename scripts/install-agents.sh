#!/bin/sh
# Installs Node, and the coding agents and ACP SDK that e2e/agents/package-lock.json
# pins, for the tests that run real agents. Needs micromamba and about 2 GB.
. "$(dirname "$0")/lib.sh"

mkdir -p "$cache/agents"
cp "$root/e2e/agents/package.json" "$root/e2e/agents/package-lock.json" "$cache/agents/"
from_npm "$cache/agents"
