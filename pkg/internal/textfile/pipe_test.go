//go:build unix

package textfile

import (
	"fmt"
	"os"
	"testing"
)

func TestAPipeCanBeReadAgain(t *testing.T) {
	for _, text := range []string{"A=1", "A=2"} { // the second is likely to get the first one's path
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(writer, text)
		writer.Close()
		for range 2 {
			if got, err := Read(fmt.Sprint("/dev/fd/", reader.Fd())); got != text || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		}
		reader.Close()
	}
}
