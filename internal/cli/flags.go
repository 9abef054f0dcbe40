package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acpmux/acpmux/protocol"
)

// seconds is a --timeout. Zero means none.
type seconds time.Duration

func (s *seconds) Type() string { return "SECONDS" }

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *seconds) Set(text string) error {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > 1e9 {
		return errors.New("give a number of seconds, such as 90 or 0.5")
	}
	*s = seconds(math.Ceil(n * float64(time.Second)))
	return nil
}

func (s *seconds) expired() <-chan time.Time {
	if *s == 0 {
		return nil
	}
	return time.After(time.Duration(*s))
}

func (s *seconds) err() error {
	err := protocol.Errorf(reasonTimeout, "timed out after %s s (raise --timeout to allow longer)", s)
	err.Data.Retryable = true
	return err
}

// choice is a flag with a closed list of values.
type choice[T ~string] struct {
	placeholder string
	among       []T
	take        func(T)
}

func (c choice[T]) Type() string   { return c.placeholder }
func (c choice[T]) String() string { return "" }

func (c choice[T]) Set(text string) error {
	for value := range strings.SplitSeq(text, ",") {
		if !slices.Contains(c.among, T(value)) {
			return fmt.Errorf("choose from %s", strings.Join(words(c.among), ", "))
		}
		c.take(T(value))
	}
	return nil
}

func choiceFlag[T ~string](cmd *cobra.Command, name, placeholder, usage string, among []T, take func(T)) {
	cmd.Flags().Var(choice[T]{placeholder, among, take}, name, usage+": "+strings.Join(words(among), ", "))
	completeFlag(cmd, name, cobra.FixedCompletions(words(among), cobra.ShellCompDirectiveNoFileComp))
}

func words[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// pairs is a repeatable KEY=VALUE flag.
type pairs map[string]string

func (p *pairs) Type() string   { return "KEY=VALUE" }
func (p *pairs) String() string { return "" }

func (p *pairs) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return fmt.Errorf("%q is not KEY=VALUE", text)
	}
	if *p == nil {
		*p = pairs{}
	}
	(*p)[key] = value
	return nil
}

func parsePairs(args []string) (parsed pairs, err error) {
	for _, arg := range args {
		if err := parsed.Set(arg); err != nil {
			return nil, usagef("%v; join each name to its value with =", err)
		}
	}
	return parsed, nil
}

// count is a flag for a number that cannot be negative.
type count int

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 31)
	if *c = count(n); err != nil {
		return errors.New("give a whole number, 0 or more")
	}
	return nil
}
