//go:build !unix

package source

// statusOf knows nothing on Windows, which tells a file's change time only to those who open it.
func statusOf(string) (_ fileStatus, isKnown bool) { return fileStatus{}, false }
