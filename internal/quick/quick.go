// Package quick makes short system calls without telling Go's scheduler.
//
// In a process that has been idle, the first ordinary call also wakes the
// runtime's monitor thread, which costs more than a small read or write does.
// A daemon that relays one message at a time would pay that for each.
package quick
