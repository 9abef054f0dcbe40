package sandbox

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// passed are the variables that every sandbox gets.
var passed = []string{
	"PATH", "SHELL", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "COLORTERM", "NO_COLOR", "CI", "ACPMUX_SESSION_ID",
	"GIT_AUTHOR_*", "GIT_COMMITTER_*", "EMAIL",
	"GOROOT", "GOFLAGS", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_*",
	"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "MAKEFLAGS", "SDKROOT", "DEVELOPER_DIR",
	"JAVA_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "NODE_ENV", "NVM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR",
	"PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "RBENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX",
	"npm_config_registry", "npm_config_offline", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX",
}

// Named reports whether a name is in a list, in which a trailing * stands for the rest of a name.
func Named(list []string, name string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		prefix, wild := strings.CutSuffix(entry, "*")
		return name == entry || (wild && strings.HasPrefix(name, prefix))
	})
}

// Secret reports whether a setting or variable looks as if it held a credential.
func Secret(name, value string) bool {
	var spaced strings.Builder
	last := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		last = c
		spaced.WriteRune(unicode.ToLower(c))
	}
	words := strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
	telling := []string{"key", "apikey", "token", "secret", "password", "passwd", "pass", "pat", "credential", "credentials", "authorization", "cookie", "headers"}
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(telling, word) }) ||
		slices.ContainsFunc(strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(" ,|'\"", c) }), func(word string) bool {
			u, err := url.Parse(word)
			return err == nil && u.Host != "" && u.User != nil
		})
}

// environment returns what a sandbox keeps of a session's environment. The person's own list is taken as it is.
func environment(session map[string]string, chosen []string) map[string]string {
	env := maps.Clone(session)
	maps.DeleteFunc(env, func(name, value string) bool {
		return !Named(chosen, name) && (!Named(passed, name) || Secret(name, value))
	})
	return env
}

// caches points build tools and package managers at a folder.
func caches(dir string) map[string]string {
	env := map[string]string{"XDG_CACHE_HOME": dir, "MAVEN_OPTS": "-Dmaven.repo.local=" + filepath.Join(dir, "maven")}
	for name, folder := range map[string]string{
		"GOPATH": "go", "GOCACHE": "go-build", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
		"npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "BUN_INSTALL_CACHE_DIR": "bun", "PNPM_HOME": "pnpm",
	} {
		env[name] = filepath.Join(dir, folder)
	}
	return env
}

// either returns a variable that is written in upper or in lower case.
func either(env map[string]string, name string) string {
	return cmp.Or(env[name], env[strings.ToLower(name)])
}
