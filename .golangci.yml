version: "2"
run:
  allow-parallel-runners: true
issues:
  max-same-issues: 0
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # Output to a terminal or a peer that has gone is not worth handling.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocritic:
      disabled-checks: [ifElseChain]
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    rules:
      # Files that are written are closed explicitly, with the error checked.
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'
      # The WebSocket library closes the handshake's response itself.
      - linters: [bodyclose]
        source: 'websocket\.Dial\('
formatters:
  enable: [gofmt]
