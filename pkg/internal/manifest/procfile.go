package manifest

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
	"github.com/epinio/kubectl-epinio/pkg/internal/progress"
	"github.com/epinio/kubectl-epinio/pkg/internal/textfile"
)

// procfileLimit keeps the app's record small.
const procfileLimit = 32 << 10

var procfileLine = regexp.MustCompile(`^([\w-]+):\s*(\S.*)$`)

// LoadProcfile returns the command line of each process type. Whether a Procfile is valid is for the builder to say,
// so what cannot be read only gets a warning.
func LoadProcfile(folder string, report progress.Reporter) map[string]string {
	raw, err := textfile.ReadBytes(filepath.Join(folder, "Procfile"))
	if err != nil || len(raw) > procfileLimit {
		report.Warnf("the Procfile is unreadable, or larger than the limit of 32 KiB, so only its web process is run")
		return nil
	}
	text := textfile.ToUTF8(raw)
	if !bytes.Equal(text, raw) {
		report.Warnf("the Procfile is UTF-16 or has a byte order mark, which buildpacks misread; save it as plain UTF-8")
	}
	if bytes.Contains(bytes.ReplaceAll(text, []byte("\r\n"), nil), []byte("\r")) {
		report.Warnf("the Procfile has lines that end in CR alone, which buildpacks misread; save it with LF")
	}

	commands := map[string]string{}
	warnings := 0
	for i, line := range strings.Split(textfile.WithLF(string(text)), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		process, command, problem := parseProcfileLine(line)
		if problem == "" {
			commands[process] = command
		} else if warnings < 5 {
			warnings++
			report.Warnf("Procfile, line %d is ignored: %s", i+1, problem)
		}
	}
	return commands
}

func parseProcfileLine(line string) (process, command, problem string) {
	if !appspec.IsText(line) {
		return "", "", "it is not UTF-8 text"
	}
	match := procfileLine.FindStringSubmatch(line)
	if match == nil {
		return "", "", "write it as NAME: COMMAND"
	}
	// A process's name goes into those of Kubernetes objects. Heroku's buildpack changes it in the same way.
	process = strings.ToLower(strings.ReplaceAll(match[1], "_", "-"))
	if len(validation.IsDNS1123Label(process)) > 0 {
		return "", "", "a process's name starts and ends with a letter or a digit, and has at most 63 characters"
	}
	return process, match[2], ""
}
