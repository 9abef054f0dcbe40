#!/bin/sh
# Installs golangci-lint. Needs micromamba.
. "$(dirname "$0")/lib.sh"

from_conda lint golangci-lint 2.12.2
