//go:build !unix

package source

// A statusReader knows nothing on Windows, which tells a file's change time only to those who open it.
type statusReader struct{ root string }

func (*statusReader) read(string) (_ fileStatus, isKnown bool) { return fileStatus{}, false }

func (*statusReader) close() {}
