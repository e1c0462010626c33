package appspec

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/epinio/kubectl-epinio/pkg/internal/names"
)

// Placeholder stands for a secret value in what leaves the cluster.
const Placeholder = "(not exported)"

// A NeededSecret is one that the values refer to and do not create.
type NeededSecret struct {
	Name string
	// Keys are empty where they are not known.
	Keys    []string
	Purpose string
}

// Portable returns the values for use outside the release. What only records the release's own past is dropped,
// so that equal apps give equal bytes.
func (r Running) Portable() Running {
	r.Epinio.Username = ""
	r.Epinio.Start = ""
	r.Workload.Bindings = ""
	r.Workload.URLs = nil
	return r
}

// Redacted returns the values with no secret in them.
// They then refer to Secrets, under names that tell nothing of their content.
func (r Running) Redacted() Running {
	w, name := &r.Workload, r.Epinio.AppName
	r.Epinio.Env = slices.Clone(r.Epinio.Env)
	for i := range r.Epinio.Env {
		r.Epinio.Env[i].Value = Placeholder
	}
	w.ExternalSecrets = true
	if w.EnvironmentSecret != "" {
		w.EnvironmentSecret = names.Part(name, "env")
	}
	if w.DerivedSecret == "" {
		return r
	}
	old := w.DerivedSecret
	w.DerivedSecret, w.Derived = names.Part(name, "bindings"), maps.Clone(w.Derived)
	for key := range w.Derived {
		w.Derived[key] = Placeholder
	}
	rename := func(reference *corev1.LocalObjectReference) {
		if reference.Name == old {
			reference.Name = w.DerivedSecret
		}
	}
	w.Variables, w.Mounts = slices.Clone(w.Variables), slices.Clone(w.Mounts)
	for i, variable := range w.Variables {
		w.Variables[i] = *variable.DeepCopy()
		if variable.ValueFrom != nil {
			rename(&w.Variables[i].ValueFrom.SecretKeyRef.LocalObjectReference)
		}
	}
	for i, mount := range w.Mounts {
		w.Mounts[i].Sources = nil
		for _, source := range mount.Sources {
			copied := source.DeepCopy()
			rename(&copied.Secret.LocalObjectReference)
			w.Mounts[i].Sources = append(w.Mounts[i].Sources, *copied)
		}
	}
	return r
}

// NeededSecrets lists what has to exist before these values can run.
func (r Running) NeededSecrets() []NeededSecret {
	var needed []NeededSecret
	w := r.Workload
	if w.ExternalSecrets && w.EnvironmentSecret != "" {
		environment := NeededSecret{Name: w.EnvironmentSecret, Purpose: "the app's variables"}
		for _, variable := range r.Epinio.Env {
			environment.Keys = append(environment.Keys, variable.Name)
		}
		needed = append(needed, environment)
	}
	if w.ExternalSecrets && w.DerivedSecret != "" {
		needed = append(needed, NeededSecret{
			w.DerivedSecret, slices.Sorted(maps.Keys(w.Derived)), "connection details of services",
		})
	}
	for _, path := range r.Epinio.ConfigPaths {
		bound := NeededSecret{Name: path.Name, Purpose: "bound as " + path.Path}
		for _, variable := range w.Variables {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef.Name == path.Name {
				bound.Keys = Set(bound.Keys, []string{from.SecretKeyRef.Key})
			}
		}
		needed = append(needed, bound)
	}
	for _, host := range w.Hosts {
		if host.TLSSecret != "" && host.Issuer == "" {
			needed = append(needed, NeededSecret{
				host.TLSSecret, []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}, "the certificate for " + host.Domain,
			})
		}
	}
	for _, secret := range w.PullSecrets {
		needed = append(needed, NeededSecret{secret, []string{corev1.DockerConfigJsonKey}, "the registry's login"})
	}
	return needed
}

func (n NeededSecret) String() string {
	text := n.Name + ": " + n.Purpose
	if len(n.Keys) > 0 {
		text += " (" + strings.Join(n.Keys, ", ") + ")"
	}
	return text
}
