# Shared by the install scripts, which do nothing if what they install is there.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${ACPMUX_TEST_CACHE:-$HOME/.cache/acpmux-test}

# from_conda FOLDER PACKAGE VERSION installs a conda-forge package into the cache.
from_conda() {
	for record in "$cache/$1/conda-meta/$2-$3-"*.json; do
		[ -e "$record" ] && return
	done
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is needed to install $2; see https://mamba.readthedocs.io" >&2
		exit 1
	fi
	micromamba create --quiet --yes --prefix "$cache/$1" --channel conda-forge "$2=$3"
}

# from_npm FOLDER installs Node, and the packages that the folder's lock file pins.
from_npm() {
	from_conda node nodejs 24.16.0
	# The lock file is copied last, so an install that was cut short is done again.
	if ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed-lock.json"; then
		(cd "$1" && PATH="$cache/node/bin:$PATH" npm ci --no-audit --no-fund)
		cp "$1/package-lock.json" "$1/node_modules/.installed-lock.json"
	fi
}
