package routes

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// A KeyPair is a certificate and its key, in PEM.
type KeyPair struct {
	Certificate, Key []byte
	DNSNames         []string
}

// ReadKeyPair reads and checks two files. They may be the same one.
func ReadKeyPair(certificateFile, keyFile string) (KeyPair, error) {
	certificate, certificateErr := textfile.Read(certificateFile)
	key, keyErr := textfile.Read(keyFile)
	if err := cmp.Or(certificateErr, keyErr); err != nil {
		return KeyPair{}, err
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return KeyPair{}, fault.Invalid.Errorf("%s and %s are not a certificate and its key: %s",
			certificateFile, keyFile, strings.TrimPrefix(err.Error(), "tls: ")).
			Advise("Both must be PEM, the key with no passphrase, and the site's certificate first in its chain.")
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		return KeyPair{}, fault.Invalid.Errorf("the certificate in %s expired on %s",
			certificateFile, pair.Leaf.NotAfter.Format(time.DateOnly)).Advise("Get a new one.")
	}
	// Written again, so that the certificate's half holds nothing else that was in its file.
	found := KeyPair{Key: []byte(key), DNSNames: append([]string{}, pair.Leaf.DNSNames...)}
	for _, link := range pair.Certificate {
		found.Certificate = append(found.Certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: link})...)
	}
	return found, nil
}

// WriteCertificate offers a pair to the routes of the namespace, in place of any earlier one of that name.
func WriteCertificate(ctx context.Context, cluster *kube.Cluster, name string, pair KeyPair) error {
	return kube.Put(ctx, cluster.CoreV1().Secrets(cluster.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{routingLabel: "true"}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: pair.Certificate, corev1.TLSPrivateKeyKey: pair.Key},
	})
}
