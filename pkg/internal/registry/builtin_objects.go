package registry

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/crypto/bcrypt"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/epinio/kubectl-epinio/pkg/internal/kube"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podpolicy"
	"github.com/epinio/kubectl-epinio/pkg/internal/settings"
)

const (
	// builtinName is the name of each of the built-in registry's objects.
	builtinName = "epinio-registry"
	// builtinImage is the distribution project's.
	builtinImage = "docker.io/library/registry:3"

	builtinPort    = 5000
	builtinUser    = "epinio"
	builtinConfig  = "/etc/epinio/config.yml"
	builtinStorage = "/var/lib/registry"
)

// The configuration has no cache of descriptors, which would outlive garbage collection.
var builtinConfigText = fmt.Sprintf(`version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %s}, delete: {enabled: true}}
auth: {htpasswd: {realm: epinio, path: /etc/epinio/htpasswd}}
http: {addr: ":%d", relativeurls: true}
`, builtinStorage, builtinPort)

func builtinAddress(namespace string) settings.Prefix {
	return settings.Prefix{Host: fmt.Sprintf("%s.%s.svc:%d", builtinName, namespace, builtinPort), PlainHTTP: true}
}

// nodeAddress works on every node through kube-proxy, and runtimes accept plain HTTP from localhost.
func nodeAddress(service *corev1.Service) settings.Prefix {
	return settings.Prefix{Host: fmt.Sprint("localhost:", service.Spec.Ports[0].NodePort), PlainHTTP: true}
}

func builtinLabels() map[string]string {
	return map[string]string{
		names.NameLabel: builtinName, names.ComponentLabel: "registry", names.ManagedByLabel: "epinio",
	}
}

func builtinService() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: builtinName, Labels: builtinLabels()},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, Selector: builtinLabels(),
			Ports: []corev1.ServicePort{{Name: "registry", Port: builtinPort}},
		},
	}
}

// ownedBy makes the Service the owner of the rest. Its port is in every image's name, so they stand and fall together.
func ownedBy(service *corev1.Service) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: builtinName, Labels: builtinLabels(),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}},
	}
}

func builtinSecret(service *corev1.Service) (*corev1.Secret, error) {
	auth := authn.AuthConfig{Username: builtinUser, Password: rand.Text()}
	// The registry hashes on every request. A password of 128 random bits gains nothing from a slower hash.
	hash, hashErr := bcrypt.GenerateFromPassword([]byte(auth.Password), bcrypt.MinCost)
	config, configErr := json.Marshal(dockerConfig{Auths: map[string]authn.AuthConfig{
		builtinAddress(service.Namespace).Host: auth, nodeAddress(service).Host: auth,
	}})
	return &corev1.Secret{
		ObjectMeta: ownedBy(service), Type: corev1.SecretTypeDockerConfigJson,
		Data: map[string][]byte{
			corev1.DockerConfigJsonKey: config,
			"htpasswd":                 fmt.Appendf(nil, "%s:%s\n", builtinUser, hash),
			"config.yml":               []byte(builtinConfigText),
		},
	}, errors.Join(hashErr, configErr)
}

func builtinDeployment(
	service *corev1.Service, platform settings.Settings, policy podpolicy.Policy,
) *appsv1.Deployment {
	storage := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	if platform.Storage {
		storage = corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: builtinName},
		}
	}
	return &appsv1.Deployment{
		ObjectMeta: ownedBy(service),
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: builtinLabels()},
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: builtinLabels()},
				Spec: corev1.PodSpec{
					SecurityContext: policy.RestrictedPod(podpolicy.Nobody), TerminationGracePeriodSeconds: new(int64(5)),
					AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
					Volumes: []corev1.Volume{
						{Name: "storage", VolumeSource: storage},
						{Name: "config", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: builtinName}}},
					},
					Containers: []corev1.Container{{
						Name: "registry", Image: platform.Mirrored(builtinImage), Command: []string{"registry", "serve", builtinConfig},
						Env:             []corev1.EnvVar{{Name: "OTEL_TRACES_EXPORTER", Value: "none"}},
						SecurityContext: podpolicy.RestrictedContainer(), Resources: podpolicy.HelperResources("512Mi"),
						VolumeMounts: []corev1.VolumeMount{
							{Name: "storage", MountPath: builtinStorage}, {Name: "config", MountPath: "/etc/epinio"},
						},
						ReadinessProbe: &corev1.Probe{
							ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(builtinPort)}},
							PeriodSeconds: 1,
						},
					}},
				},
			},
		},
	}
}

func builtinClaim(service *corev1.Service, platform settings.Settings) *corev1.PersistentVolumeClaim {
	size := resource.MustParse("10Gi")
	if platform.StorageSize.Cmp(size) > 0 {
		size = platform.StorageSize
	}
	return kube.NewClaim(ownedBy(service), platform.StorageClass, size)
}
