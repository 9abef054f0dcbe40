package main

import (
	"path/filepath"
	"slices"
	"time"
)

// sandboxMeasures times `acpmux new` until the agent is ready, in a new git repository.
func sandboxMeasures(l *lab) ([]measure, error) {
	project := filepath.Join(l.dir, "project")
	if err := l.expect("", "/usr/bin/env", "git", "init", "-q", project); err != nil {
		return nil, err
	}
	start := func(name string, flags ...string) contender {
		return contender{name, func() (float64, error) {
			times := make([]float64, l.scaled(20))
			for i := range times {
				began := time.Now()
				if err := l.expect("", l.Acpmux, slices.Concat([]string{"new", "-d", "-n", "start", "--cwd", project}, flags)...); err != nil {
					return 0, err
				}
				times[i] = time.Since(began).Seconds() * 1e3
				if err := l.expect("", l.Acpmux, "session", "rm", "start"); err != nil {
					return 0, err
				}
			}
			return median(times), nil
		}}
	}
	return []measure{{"start of a session", "ms", []contender{start("unconfined"), start("in the sandbox", "--sandbox")}}}, nil
}
