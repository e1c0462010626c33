package memcluster

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/epinio/kubectl-epinio/pkg/internal/fault"
	"github.com/epinio/kubectl-epinio/pkg/internal/podstatus"
	"github.com/epinio/kubectl-epinio/pkg/internal/source"
	"github.com/epinio/kubectl-epinio/stagingjob"
)

// A generation is one link of the chain of sources on a volume. Only its index is kept.
type generation struct {
	name  string
	index []byte
}

// startBuild starts the pod of a staging Job. That of a build then waits for its source.
func (c *Cluster) startBuild(pod *corev1.Pod, variables map[string]string) {
	if len(pod.Spec.Containers) > 1 {
		c.print(pod, "===> ANALYZING", "===> RECEIVING")
		setRunning(pod, true)
		return
	}
	c.print(pod, "===> REBASING")
	c.publish(pod, variables, c.Registry.contentOf(variables["CNB_PREVIOUS_IMAGE"]))
}

// publish pushes an image, and ends the pod with the line that says so.
func (c *Cluster) publish(pod *corev1.Pod, variables map[string]string, content string) {
	image := c.Registry.pushApp(variables["EPINIO_IMAGE"], content)
	c.built[image.RepositoryStr()+"@"+image.DigestStr()] = true
	result := fmt.Sprintf("===> RESULT %s published %s x86_64", variables["EPINIO_TOKEN"], image.DigestStr())
	if isKaniko(pod) {
		var config bytes.Buffer
		zipper := gzip.NewWriter(&config)
		fmt.Fprintf(zipper, `{"config": {"User": "1000", "Cmd": ["serve"], "ExposedPorts": {"%d/tcp": {}}}}`, ExposedPort)
		must(zipper.Close())
		result += " " + base64.StdEncoding.EncodeToString(config.Bytes())
	}
	c.print(pod, result)
	setExited(pod, 0)
}

// ExposedPort is that of every image from a Dockerfile.
const ExposedPort = 3000

func isKaniko(pod *corev1.Pod) bool {
	return strings.HasPrefix(pod.Spec.Containers[0].WorkingDir, stagingjob.KanikoRoot)
}

// exec knows the receiver and the registry's pruning. Any other command prints its words.
func (c *Cluster) exec(ctx context.Context, r apiRequest, streams remotecommand.StreamOptions) error {
	pod := Get[*corev1.Pod](c, r.namespace, r.name)
	if pod == nil {
		return apierrors.NewNotFound(corev1.Resource("pods"), r.name)
	}
	if podstatus.Container(pod, r.query.Get("container")).State.Running == nil {
		return apierrors.NewBadRequest("the container is not running")
	}
	switch command := r.query["command"]; {
	case slices.Equal(command[:len(command)-1], stagingjob.ReceiveCommand()):
		if root := command[len(command)-1]; (root == stagingjob.KanikoRoot) != isKaniko(pod) {
			return fault.Exit(1)
		}
		return c.receive(ctx, pod, streams)
	case len(command) > 5 && command[3] == "prune":
		c.prune(command[5], command[6:])
		return nil
	case len(command) > 4 && strings.HasSuffix(command[2], `eval "$SCRIPT"`):
		return c.runTool(pod, r.query.Get("container"), command, streams)
	case command[0] == "df":
		return c.measure(pod, streams.Stdout)
	case exitCodeOf(command) != 0:
		return fault.Exit(1)
	default:
		_, err := fmt.Fprintln(streams.Stdout, strings.Join(command, " "))
		return err
	}
}

func (c *Cluster) prune(repository string, keep []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for image := range c.built {
		if digest, ok := strings.CutPrefix(image, repository+"@"); ok && !slices.Contains(keep, digest) {
			c.built[image] = false
		}
	}
}

// volumeOf returns the claim that holds a build's source, or with no storage the pod itself.
func (c *Cluster) volumeOf(pod *corev1.Pod) types.UID {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		if claim, found := find[*corev1.PersistentVolumeClaim](c,
			pod.Namespace, volume.PersistentVolumeClaim.ClaimName); found {
			return claim.UID
		}
	}
	return pod.UID
}

// receive speaks the protocol of stagingjob/receive.sh, and then builds. Package staging tests the script itself.
func (c *Cluster) receive(ctx context.Context, pod *corev1.Pod, streams remotecommand.StreamOptions) error {
	c.mu.Lock()
	volume := c.volumeOf(pod)
	stored := c.sources[volume]
	c.mu.Unlock()
	var greeting []byte
	indexes := map[string][]byte{}
	for _, g := range stored {
		greeting = fmt.Appendf(greeting, "%s %d\n%s", g.name, len(g.index), g.index)
		indexes["volume/source/"+g.name+".index"] = g.index
	}
	if _, err := fmt.Fprintf(streams.Stdout, "%send\n", greeting); err != nil {
		return err
	}

	upload, err := readUpload(streams.Stdin)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	maps.Copy(indexes, upload.files)
	var chain []generation
	var decoded source.Chain
	for _, name := range upload.chain {
		index := indexes["volume/source/"+name+".index"]
		delta, err := source.DecodeDelta(bytes.NewReader(index))
		if err != nil {
			return fmt.Errorf("generation %s: %w", name, err)
		}
		chain = append(chain, generation{name, index})
		decoded = append(decoded, source.Generation{Name: name, Delta: delta})
	}
	c.build(pod, volume, chain, decoded.Index())
	_, err = fmt.Fprintln(streams.Stdout, "stored", upload.checksum)
	return err
}

// build is reproducible, as the lifecycle is: the same files give the same image.
func (c *Cluster) build(pod *corev1.Pod, volume types.UID, chain []generation, files source.Index) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sources[volume] = chain
	variables := c.started[pod.UID]
	c.print(pod, "===> BUILDING")
	if _, broken := files[BrokenFile]; broken {
		c.print(pod, "the source is broken", fmt.Sprintf("===> RESULT %s failed build 51", variables["EPINIO_TOKEN"]))
		setExited(pod, 51)
	} else {
		c.publish(pod, variables, files.Digest()+pod.Spec.Containers[0].WorkingDir)
	}
	c.store(pod)
	c.reconcile()
}

type upload struct {
	checksum string
	chain    []string
	files    map[string][]byte
}

// readUpload reads "SIZE SHA256 NAME...", and a tar of that size.
func readUpload(input io.Reader) (upload, error) {
	buffered := bufio.NewReader(input)
	header, err := buffered.ReadString('\n')
	if err != nil {
		return upload{}, err
	}
	words := strings.Fields(header)
	size, err := strconv.Atoi(words[0])
	must(err)
	content := make([]byte, size)
	if _, err := io.ReadFull(buffered, content); err != nil {
		return upload{}, err
	}
	u := upload{checksum: words[1], chain: words[2:], files: map[string][]byte{}}
	if fmt.Sprintf("%x", sha256.Sum256(content)) != u.checksum {
		return u, errors.New("the upload was cut short or damaged")
	}
	archive := tar.NewReader(bytes.NewReader(content))
	for {
		file, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return u, nil
		}
		must(err)
		u.files[file.Name], err = io.ReadAll(archive)
		must(err)
	}
}
