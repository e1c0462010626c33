package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
)

func TestAChartCannotBeLargeOrExpandWithoutBound(t *testing.T) {
	var bomb bytes.Buffer
	zipped := gzip.NewWriter(&bomb)
	archive, zeros := tar.NewWriter(zipped), make([]byte, 4<<20)
	for i := range 30 {
		headerErr := archive.WriteHeader(&tar.Header{Name: fmt.Sprint("bomb/", i), Size: int64(len(zeros))})
		if _, err := archive.Write(zeros); errors.Join(headerErr, err) != nil {
			t.Fatal(headerErr, err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	for want, content := range map[string][]byte{
		"limit of 900 KiB": make([]byte, ChartLimit+1), "decompressed chart is larger": bomb.Bytes(),
	} {
		if _, err := FromArchive(content); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}
