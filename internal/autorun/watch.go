package autorun

import "time"

// pollEvery is the time between sweeps where the kernel does not report changes.
const pollEvery = 2 * time.Second

func tick(closed <-chan struct{}) bool {
	select {
	case <-closed:
		return false
	case <-time.After(pollEvery):
		return true
	}
}
