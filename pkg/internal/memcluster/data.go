package memcluster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/names"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
)

// A server's data is one text. It keeps the password of its first start until it is given another, as PostgreSQL does.

const (
	// FixedClass is the storage class whose volumes cannot grow.
	FixedClass = "fixed"
	// BrokenData is the start of a file whose restore fails.
	BrokenData = "broken"
	// DiskSize is that of every volume, in KiB. Each byte of the data takes one.
	DiskSize = 100

	toolsIdleTime = time.Minute
)

type file struct {
	volume types.UID
	name   string
}

func isTools(pod *corev1.Pod) bool { return pod.Labels[names.BackupsLabel] != "" }

// volume returns the first of a pod's claims whose volume's name starts in some way, or else the pod itself.
func (c *Cluster) volume(pod *corev1.Pod, start string) types.UID {
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil && strings.HasPrefix(volume.Name, start) {
			if claim, found := find[*corev1.PersistentVolumeClaim](c, pod.Namespace, source.ClaimName); found {
				return claim.UID
			}
		}
	}
	return pod.UID
}

func (c *Cluster) setUpServer(pod *corev1.Pod, variables map[string]string) {
	password := variables["VALKEY_PASSWORD"] + variables["POSTGRES_PASSWORD"] + variables["RABBITMQ_DEFAULT_PASS"]
	if volume := c.volume(pod, "data"); password != "" && c.files[file{volume, "password"}] == "" {
		c.files[file{volume, "password"}], c.files[file{volume, "data"}] = password, "empty"
	}
}

// Data returns what a claim holds, and the password that opens it.
func (c *Cluster) Data(claim *corev1.PersistentVolumeClaim) (data, password string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.files[file{claim.UID, "data"}], c.files[file{claim.UID, "password"}]
}

// SetData writes to a claim, as an app would.
func (c *Cluster) SetData(claim *corev1.PersistentVolumeClaim, data string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[file{claim.UID, "data"}] = data
}

func (c *Cluster) measure(pod *corev1.Pod, out io.Writer) error {
	c.mu.Lock()
	used := len(c.files[file{c.volume(pod, "data"), "data"}])
	c.mu.Unlock()
	_, err := fmt.Fprintf(out, "Filesystem 1024-blocks Used Available Capacity Mounted on\ndisk %d %d %d - /data\n",
		DiskSize, used, DiskSize-used)
	return err
}

var (
	exportsLength  = regexp.MustCompile(`count=(\d+)`)
	passwordExport = regexp.MustCompile(`(?m)^export (OLD|NEW)_PASSWORD='(\w*)'$`)
)

// runTool stands in for the functions of package toolpod's scripts.
func (c *Cluster) runTool(
	pod *corev1.Pod, container string, command []string, streams remotecommand.StreamOptions,
) error {
	var input []byte
	if streams.Stdin != nil {
		var err error
		input, err = io.ReadAll(streams.Stdin)
		if err != nil {
			return err
		}
	}
	call := toolCall{Cluster: c, pod: pod, input: string(input), args: command[5:], passwords: map[string]string{}}
	if count := exportsLength.FindStringSubmatch(command[2]); count != nil {
		length, _ := strconv.Atoi(count[1])
		for _, export := range passwordExport.FindAllStringSubmatch(call.input[:length], -1) {
			call.passwords[export[1]] = export[2]
		}
		call.input = call.input[length:]
	}
	run := call.run
	if container == "bucket" {
		run = call.runOnBucket
	}
	c.mu.Lock()
	output, err := run(command[4])
	c.reconcile()
	c.mu.Unlock()
	if err != nil {
		fmt.Fprintln(streams.Stderr, err)
		return fault.Exit(1)
	}
	if _, err := io.WriteString(streams.Stdout, output); err != nil || command[4] != "dump" {
		return err
	}
	_, err = fmt.Fprintln(streams.Stderr, "sha256:"+checksum(output))
	return err
}

func checksum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

type toolCall struct {
	*Cluster
	pod       *corev1.Pod
	input     string
	args      []string
	passwords map[string]string
}

func (t toolCall) stored(name string) file { return file{t.volume(t.pod, "backups"), name} }
func (t toolCall) partial(suffix string) file {
	return t.stored(".partial-client-" + t.pod.Name + "-" + suffix)
}

// login returns the data's file, if the server is ready and takes the password of its Secret.
func (t toolCall) login() (file, error) {
	release, _, _ := strings.Cut(t.started[t.pod.UID]["SERVICE_HOST"], ".")
	if release == "" { // the pod has the volume itself
		return file{t.volume(t.pod, "data"), "data"}, nil
	}
	server, runs := find[*corev1.Pod](t.Cluster, t.pod.Namespace, release+"-0")
	secret, exists := find[*corev1.Secret](t.Cluster, t.pod.Namespace, release)
	if !runs || !exists || !podstatus.Ready(server) || isTools(t.pod) && t.refuses(t.pod.Namespace, release) {
		return file{}, errors.New("connection refused")
	}
	volume := t.volume(server, "data")
	if t.files[file{volume, "password"}] != string(secret.Data["password"]) {
		return file{}, errors.New("wrong password")
	}
	return file{volume, "data"}, nil
}

func (t toolCall) run(function string) (string, error) {
	switch function {
	case "alive":
	case "receive":
		t.files[t.partial(t.args[0])] = t.input
		return checksum(t.input), nil
	case "keep":
		return t.commit(t.files[t.partial("dump")]), nil
	case "hold":
		t.files[t.partial("in")] = t.files[t.stored(t.args[0])]
	case "verify":
		return checksum(t.files[t.partial("in")]), nil
	case "send":
		return t.files[t.stored(t.args[0])], nil
	case "remove":
		delete(t.files, t.stored(t.args[0]))
	case "list":
		return t.list(t.volume(t.pod, "backups")), nil
	case "begin":
		t.restore()
	case "rotate":
		password := file{t.volume(t.pod, "data"), "password"}
		if has := t.files[password]; has != t.passwords["OLD"] && has != t.passwords["NEW"] {
			return "", errors.New("the server takes neither password")
		}
		t.files[password] = t.passwords["NEW"]
	default:
		return t.runLoggedIn(function)
	}
	return "", nil
}

// runOnBucket keeps each folder as if it were a volume.
func (t toolCall) runOnBucket(function string) (string, error) {
	variables := t.started[t.pod.UID]
	folder := types.UID(variables["FOLDER"])
	switch {
	case variables["AWS_ACCESS_KEY_ID"] == "":
		return "", errors.New("there is no login")
	case function == "list":
		return t.list(folder), nil
	case function == "send":
		return t.files[file{folder, t.args[0]}], nil
	case function == "fetch":
		t.files[t.partial("in")] = t.files[file{folder, t.args[0]}]
	case function == "remove":
		delete(t.files, file{folder, t.args[0]})
	case function == "upload":
		for _, name := range []string{t.args[0] + ".dump", t.args[0] + ".info"} {
			t.files[file{folder, name}] = t.files[t.stored(name)]
		}
	default:
		return "", fmt.Errorf("cannot %s", function)
	}
	return "", nil
}

func (t toolCall) runLoggedIn(function string) (string, error) {
	data, err := t.login()
	switch {
	case err != nil:
		return "", err
	case function == "dump", function == "console":
		return t.files[data], nil
	case function == "take" && t.files[data] != "":
		return t.commit(t.files[data]), nil
	case function == "restore_here":
		t.files[data] = t.input
		return "", nil
	default:
		return "", fmt.Errorf("cannot %s", function)
	}
}

func (t toolCall) commit(data string) string {
	now := time.Now().UTC()
	id := now.Format("20060102-150405-") + t.args[0]
	record := fmt.Sprintf(`{"id":%q,"time":%q,"kind":%q,"source":%q,"file":"%[1]s.dump","size":%[5]d,"sha256":%[6]q}`,
		id, now.Format(time.RFC3339), t.args[0], t.started[t.pod.UID]["SOURCE"], len(data), checksum(data))
	t.files[t.stored(id+".dump")], t.files[t.stored(id+".info")] = data, record
	return record
}

func (t toolCall) list(volume types.UID) string {
	lines := []string{"time " + time.Now().UTC().Format(time.RFC3339)}
	for f, content := range t.files {
		if f.volume == volume && strings.HasSuffix(f.name, ".info") {
			lines = append(lines, content)
		} else if f.volume == volume {
			lines = append(lines, fmt.Sprint(len(content), " ", f.name))
		}
	}
	return strings.Join(lines, "\n")
}

func (t toolCall) restore() {
	pod, content, outcome := clone(t.pod), t.files[t.partial("in")], "unchanged"
	data, err := t.login()
	switch {
	case err != nil:
		t.print(pod, err.Error())
	case !strings.HasPrefix(content, BrokenData):
		t.files[data], outcome = content, "restored"
	case t.started[pod.UID]["ATOMIC"] != "":
	case t.args[0] != "":
		t.files[data], outcome = t.files[t.stored(t.args[0])], "put-back"
	default:
		t.files[data], outcome = "a mixture", "mixed"
	}
	setExited(pod, 0)
	pod.Status.ContainerStatuses[0].State.Terminated.Message = outcome
	t.store(pod)
}
