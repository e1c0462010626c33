package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A User is dev at a keyboard, with a namespace and a folder of their own.
type User struct {
	*Cluster
	Namespace, Folder string
	Kubeconfig        string
}

// NewUser returns a user with only edit. Leave removes what is theirs.
func (c *Cluster) NewUser(ctx context.Context, prefix string) (*User, error) {
	folder, err := os.MkdirTemp("", "epinio-"+prefix)
	if err != nil {
		return nil, err
	}
	u := &User{Cluster: c, Folder: folder, Kubeconfig: filepath.Join(folder, "kubeconfig")}
	u.Namespace, err = c.NewNamespace(ctx, prefix, "edit")
	if err != nil {
		return nil, err
	}
	return u, c.WriteKubeconfig(u.Kubeconfig, "dev", u.Namespace)
}

// Leave deletes the namespace and the folder.
func (u *User) Leave() {
	u.DeleteNamespace(u.Namespace)
	os.RemoveAll(u.Folder)
}

// Command prepares a program to run as the user, in their folder.
func (u *User) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = u.Folder
	command.Env = append(os.Environ(), "KUBECONFIG="+u.Kubeconfig, "HOME="+u.Folder)
	return command
}

// Run runs a program as the user, and returns all that it printed.
func (u *User) Run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := u.Command(ctx, program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// Epinio runs the plugin through kubectl.
func (u *User) Epinio(ctx context.Context, args ...string) (string, error) {
	return u.Run(ctx, "kubectl", append([]string{"epinio"}, args...)...)
}

// Write replaces a file of the user's folder.
func (u *User) Write(name, text string) error {
	path := filepath.Join(u.Folder, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

// Serves waits until an app's default route answers with one of the texts.
func (u *User) Serves(app string, limit time.Duration, texts ...string) error {
	return awaitAnswer(newConnections, app+"-"+u.Namespace+".localhost", limit, 10*time.Millisecond, texts...)
}
