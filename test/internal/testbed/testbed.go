// Package testbed gives the end-to-end tests, the fault runs and the benchmarks their place on the test cluster.
package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Cluster is the test cluster, as its admin.
type Cluster struct {
	kubernetes.Interface
	Config *rest.Config
	// Root is the checkout.
	Root string
}

// Connect fails unless .cluster/env has been sourced. It never looks at the user's own kube context.
func Connect() (*Cluster, error) {
	dev := os.Getenv("DEV_KUBECONFIG")
	if dev == "" {
		return nil, errors.New("this needs the test cluster: run 'make cluster-up' and '. .cluster/env'")
	}
	state := filepath.Dir(dev)
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(state, "admin.kubeconfig"))
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if _, err := client.ServerVersion(); err != nil {
		return nil, fmt.Errorf("the test cluster does not answer; run 'make cluster-up': %w", err)
	}
	return &Cluster{client, config, filepath.Dir(state)}, nil
}

// NewNamespace makes a restricted namespace in which the user dev has one role, and images go to the test registry.
// To save time it has no probation; a test that is about that sets one.
func (c *Cluster) NewNamespace(ctx context.Context, prefix, role string) (string, error) {
	name := fmt.Sprintf("%.20s-%s", prefix, strings.ToLower(rand.Text()[:5]))
	if _, err := c.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	_, bindErr := c.RbacV1().RoleBindings(name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "dev"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "dev"}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
	}, metav1.CreateOptions{})
	_, settingsErr := c.CoreV1().ConfigMaps(name).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "epinio-settings"},
		Data:       map[string]string{"registry": os.Getenv("REGISTRY_IN_CLUSTER") + "/apps", "probation": "0"},
	}, metav1.CreateOptions{})
	return name, errors.Join(bindErr, settingsErr)
}

// DeleteNamespace does not wait. It ends the pods at once, since their grace would only hold up the node.
func (c *Cluster) DeleteNamespace(name string) {
	ctx := context.Background()
	_ = c.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{})
	_ = c.CoreV1().Pods(name).DeleteCollection(ctx, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(1)),
	}, metav1.ListOptions{})
}

// WriteKubeconfig writes the kubeconfig of "dev" or "admin", with a namespace. Edits may point it at a proxy.
func (c *Cluster) WriteKubeconfig(path, user, namespace string, edits ...func(*clientcmdapi.Cluster)) error {
	config, err := clientcmd.LoadFromFile(filepath.Join(c.Root, ".cluster", user+".kubeconfig"))
	if err != nil {
		return err
	}
	current := config.Contexts[config.CurrentContext]
	current.Namespace = namespace
	for _, edit := range edits {
		edit(config.Clusters[current.Cluster])
	}
	return clientcmd.WriteToFile(*config, path)
}

var (
	newConnections = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	keptConnection = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{}}
)

// Get asks the ingress controller for HOST/PATH, on a new connection.
func Get(route string) (status int, body string, err error) { return get(newConnections, route) }

// AwaitPage asks for HOST/PATH until it has this text. It keeps its connection, since on a small machine new ones in a
// quick loop take a good part of the processor from whatever is being timed.
func AwaitPage(route, page string, pause time.Duration) error {
	return awaitAnswer(keptConnection, route, HangLimit, pause, page)
}

func awaitAnswer(ingress *http.Client, route string, limit, pause time.Duration, texts ...string) error {
	return Retry(limit, pause, func() error {
		status, body, err := get(ingress, route)
		if err == nil && !slices.Contains(texts, body) {
			err = fmt.Errorf("%s answers %d %q, and not one of %q", route, status, body, texts)
		}
		return err
	})
}

func get(ingress *http.Client, route string) (status int, body string, err error) {
	host, path, _ := strings.Cut(route, "/")
	request, err := http.NewRequest(http.MethodGet, "http://"+os.Getenv("INGRESS")+"/"+path, nil)
	if err != nil {
		return 0, "", err
	}
	request.Host = host
	response, err := ingress.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

// HangLimit ends a wait for a condition. Only a hang can reach it, however busy the machine is.
const HangLimit = 3 * time.Minute

// Retry repeats try until it succeeds or the time is up, and returns its last error.
func Retry(limit, pause time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(pause) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
