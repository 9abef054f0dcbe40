#!/bin/sh
# Installs Node, and the coding agents and ACP SDK that e2e/agents/package-lock.json
# pins, for the tests that run real agents. Needs micromamba and about 2 GB.
set -eu

node_version=24.16.0
pins=$(cd "$(dirname "$0")/../e2e/agents" && pwd)
cache=${ACPMUX_TEST_CACHE:-$HOME/.cache/acpmux-test}

if [ "$("$cache/node/bin/node" --version 2>/dev/null)" != "v$node_version" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is needed to install Node; see https://mamba.readthedocs.io" >&2
		exit 1
	fi
	micromamba create --quiet --yes --prefix "$cache/node" --channel conda-forge "nodejs=$node_version"
fi

# The copy of the lock file is made last, so an install that was cut short is done again.
installed=$cache/agents/node_modules/.installed-lock.json
if ! cmp -s "$pins/package-lock.json" "$installed"; then
	mkdir -p "$cache/agents"
	cp "$pins/package.json" "$pins/package-lock.json" "$cache/agents/"
	(cd "$cache/agents" && PATH="$cache/node/bin:$PATH" npm ci --no-audit --no-fund)
	cp "$pins/package-lock.json" "$installed"
fi
