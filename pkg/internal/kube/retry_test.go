package kube

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestPermanentErrorsEndAtOnceAndOthersBackOff(t *testing.T) {
	for name, test := range map[string]struct {
		err      error
		attempts int
	}{
		"a failing login plugin":   {errors.New(`Get "https://api": getting credentials: exec: exit status 1`), 1},
		"an untrusted certificate": {fmt.Errorf("get: %w", &tls.CertificateVerificationError{Err: io.EOF}), 1},
		"no permission":            {apierrors.NewUnauthorized("who are you"), 1},
		"a busy server":            {apierrors.NewTooManyRequests("busy", 1), 65},
		"a cut connection":         {io.ErrUnexpectedEOF, 65},
	} {
		synctest.Test(t, func(t *testing.T) {
			var backoff Backoff
			attempts, err := 0, error(nil)
			for ; err == nil && attempts < 1000; attempts++ {
				err = backoff.Wait(t.Context(), test.err)
			}
			if attempts != test.attempts || !errors.Is(err, test.err) {
				t.Errorf("%s: after %d attempts, got %v", name, attempts, err)
			}
		})
	}
}
