// Krew builds what a release consists of: an archive for each platform, their checksums, the krew manifest,
// and a git repository that serves as a custom index. The same commit and Go version give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
	"time"
)

//go:embed epinio.yaml.tmpl
var manifestTemplate string

type release struct {
	Version  string
	Archives []archive

	out, url string
}

type archive struct{ OS, Arch, Binary, URL, SHA256 string }

func main() {
	var r release
	flag.StringVar(&r.out, "out", "dist", "the folder to write to")
	flag.StringVar(&r.Version, "version", "v0.0.0-dev", "the version, such as v1.2.3")
	flag.StringVar(&r.url, "url", "http://127.0.0.1:8000", "the address below which the archives will be served")
	platforms := flag.String("platforms",
		"linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64", "the platforms to build for")
	flag.Parse()
	if err := r.build(strings.Fields(*platforms)); err != nil {
		log.Fatal(err)
	}
}

func (r *release) build(platforms []string) error {
	if !regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.-]+)?$`).MatchString(r.Version) {
		return fmt.Errorf("krew needs a version such as v1.2.3, not %q", r.Version)
	}
	if err := r.clean(); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		a := archive{OS: goos, Arch: goarch, Binary: "kubectl-epinio"}
		name, content, err := r.pack(&a)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		a.URL = strings.TrimSuffix(r.url, "/") + "/" + name
		a.SHA256 = fmt.Sprintf("%x", sha256.Sum256(content))
		r.Archives = append(r.Archives, a)
		fmt.Fprintf(&checksums, "%s  %s\n", a.SHA256, name)
		if err := r.write(name, content); err != nil {
			return err
		}
	}
	var manifest bytes.Buffer
	if err := template.Must(template.New("").Parse(manifestTemplate)).Execute(&manifest, r); err != nil {
		return err
	}
	return errors.Join(r.write("checksums.txt", checksums.Bytes()),
		r.write("epinio.yaml", manifest.Bytes()), r.index(manifest.Bytes()))
}

// clean removes an earlier run's output, and nothing else.
func (r *release) clean() error {
	old, err := filepath.Glob(filepath.Join(r.out, "kubectl-epinio_*"))
	for _, path := range append(old, filepath.Join(r.out, "index")) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, os.MkdirAll(filepath.Join(r.out, "index", "plugins"), 0o755))
}

func (r *release) write(name string, content []byte) error {
	fmt.Println(filepath.Join(r.out, name))
	return os.WriteFile(filepath.Join(r.out, name), content, 0o644)
}

func (r *release) pack(a *archive) (name string, content []byte, err error) {
	extension, write := ".tar.gz", tarGzip
	if a.OS == "windows" {
		a.Binary, extension, write = a.Binary+".exe", ".zip", zipped
	}
	binary := filepath.Join(r.out, a.Binary)
	defer os.Remove(binary)
	if err := run([]string{
		"CGO_ENABLED=0", "GOOS=" + a.OS, "GOARCH=" + a.Arch,
	}, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary,
		"-ldflags", "-s -w -X github.com/epinio/kubectl-epinio/pkg/cli.version="+r.Version,
		"./cmd/kubectl-epinio"); err != nil {
		return "", nil, err
	}
	program, programErr := os.ReadFile(binary)
	licence, licenceErr := os.ReadFile("LICENSE")
	content, err = write([]file{{a.Binary, 0o755, program}, {"LICENSE", 0o644, licence}})
	return fmt.Sprintf("kubectl-epinio_%s_%s_%s%s", r.Version, a.OS,
		a.Arch, extension), content, errors.Join(programErr, licenceErr, err)
}

// index makes the repository that "kubectl krew index add" takes.
func (r *release) index(manifest []byte) error {
	folder := filepath.Join(r.out, "index")
	var env []string
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, "GIT_"+role+"_NAME=kubectl-epinio",
			"GIT_"+role+"_EMAIL=", "GIT_"+role+"_DATE="+epoch.Format(time.RFC3339))
	}
	return errors.Join(
		r.write("index/plugins/epinio.yaml", manifest),
		run(env, "git", "init", "--quiet", "--initial-branch=main", folder),
		run(env, "git", "-C", folder, "add", "plugins"),
		run(env, "git", "-C", folder, "commit", "--quiet", "--no-gpg-sign", "--message", "Add epinio "+r.Version))
}

func run(env []string, program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	return command.Run()
}
