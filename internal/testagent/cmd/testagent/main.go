// Command testagent is the scripted ACP agent that package testagent describes.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/acpmux/acpmux/internal/testagent"
)

func main() {
	var options testagent.Options
	options.Flags(flag.CommandLine)
	flag.Parse()
	if err := testagent.Serve(options, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "testagent:", err)
		os.Exit(3)
	}
}
