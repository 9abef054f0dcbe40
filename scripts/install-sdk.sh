#!/bin/sh
# Installs Node, and the ACP SDK, compiler and linter of e2e/sdk. Needs micromamba.
. "$(dirname "$0")/lib.sh"

from_npm "$root/e2e/sdk"
