//go:build cluster && catalog

package faults

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
	"github.com/epinio/kubectl-epinio/test/internal/testbed"
)

var dataFaults = flag.Int("data-faults", 15, "how many faults to inject into the commands on each engine's data")

// An engine has two large halves of data and the row that its app reads. All carry one word, so that a mixture shows.
type engine struct {
	name string
	// fill returns the console's arguments that write the data. Read prints the words and the count of the rest.
	fill func(word string) []string
	read []string
}

const readTables = "SELECT CONCAT(MIN(word), MAX(word), COUNT(*)) FROM " +
	"(SELECT word FROM a UNION ALL SELECT word FROM z UNION ALL SELECT value FROM kept) t"

func fillTables(word, rows string) string {
	return fmt.Sprintf(`DROP TABLE IF EXISTS a, kept, z; CREATE TABLE kept (value text); INSERT INTO kept VALUES ('%s');
		CREATE TABLE a AS SELECT '%[1]s' AS word, md5(CONCAT(seq)) AS filler FROM %s;
		CREATE TABLE z AS SELECT * FROM a`, word, rows)
}

var engines = []engine{
	{"postgresql", func(word string) []string {
		return []string{"-c", fillTables(word, "generate_series(1, 100000) seq")}
	}, []string{"-Atc", readTables}},
	{"mariadb", func(word string) []string {
		return []string{"-e", fillTables(word, "seq_1_to_100000")}
	}, []string{"-Ne", readTables}},
	{"valkey", func(word string) []string {
		const fill = `server.call("set", "kept", ARGV[1]) for n = 1, 200000 do server.call("set", n, ARGV[1]) end`
		return []string{"eval", fill, "0", word}
	}, []string{"eval", `return server.call("get", "1") .. server.call("get", "200000") .. server.call("dbsize")`, "0"}},
}

// A keeper is a team whose app has one engine.
type keeper struct {
	*team
	engine
	// word is the one that the data has. Each word has a backup in a file of that name, whose length is about size.
	word string
	size int64
}

func TestDataFaults(t *testing.T) {
	cluster, err := testbed.Connect()
	if err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for n, engine := range engines {
		all.Go(func() {
			t.Run(engine.name, func(t *testing.T) {
				k := newKeeper(newMember(t, cluster, rand.New(rand.NewPCG(*seed, uint64(n)))), engine)
				counts := map[string]int{}
				for round, struck := 0, 0; struck < *dataFaults; round++ {
					if round > 5**dataFaults {
						t.Fatal("the commands keep ending before their faults")
					}
					if r := k.round(round); r.outcome != tooLate {
						struck++
						counts[r.command]++
						counts[r.fault]++
						counts[r.outcome]++
					}
				}
				t.Logf("survived: %v", counts)
			})
		})
	}
	all.Wait()
}

func newKeeper(t *team, engine engine) *keeper {
	k := &keeper{team: t, engine: engine}
	build := exec.Command("go", "build", "-C", filepath.Join(t.Root, "test", "tools"),
		"-o", filepath.Join(t.Folder, "app", "client"), "./client")
	t.must(errors.Join(build.Run(), t.Write("app/Procfile", "web: ./client"),
		t.Write("app/epinio.yml", fmt.Sprintf("services: {%s: {catalog: %[1]s}}", k.name))))
	k.epinio("push", "app/epinio.yml")
	for _, k.word = range []string{"new", "old"} {
		_, err := k.console(k.fill(k.word))
		k.must(err)
		k.epinio("service", "backup", k.name, "--file", k.word)
	}
	info, err := os.Stat(filepath.Join(k.Folder, k.word))
	k.must(err)
	k.size = info.Size()
	return k
}

func (k *keeper) console(args []string) (string, error) {
	args = append([]string{"epinio", "service", "console", k.name, "--"}, args...)
	output, err := k.Command(k.t.Context(), "kubectl", args...).Output()
	return strings.TrimSpace(string(output)), err
}

func (k *keeper) deleteAtOnce(selector string) {
	k.must(k.CoreV1().Pods(k.Namespace).DeleteCollection(k.t.Context(),
		metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))}, metav1.ListOptions{LabelSelector: selector}))
}

func (k *keeper) round(n int) result {
	other := map[string]string{"old": "new", "new": "old"}[k.word]
	commands := []struct {
		args []string
		// The fault comes between these times.
		from, to time.Duration
	}{
		{[]string{"restore", k.name, "--file", other, "--yes"}, 2 * time.Second, 8 * time.Second},
		{[]string{"backup", k.name}, time.Second, 3 * time.Second},
		{[]string{"rotate", k.name}, 0, 2 * time.Second},
		{[]string{"restore", k.name, "--file", other, "--yes"}, 0, 6 * time.Second},
		{[]string{"backup", k.name, "--file", "struck"}, time.Second, 3 * time.Second},
	}
	possible := append(slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.onlyPushes }),
		faults[0], faults[2], // a kill and a cut, once more
		fault{name: "tools deleted", strike: func(*team, *os.Process) { k.deleteAtOnce("epinio.io/backups") }},
		fault{name: "server deleted", strike: func(*team, *os.Process) {
			k.deleteAtOnce("app.kubernetes.io/component=service")
		}})
	c, chosen := commands[n%len(commands)], possible[k.random.IntN(len(possible))]
	moment := c.from + time.Duration(k.random.Int64N(int64(c.to-c.from)))
	_ = os.Remove(filepath.Join(k.Folder, "struck"))
	r := result{command: c.args[0], fault: chosen.name}
	r.outcome = k.strike(append([]string{"service"}, c.args...), chosen, moment)

	allowed := []string{k.word}
	switch {
	case r.command == "rotate":
		k.again([]string{"service", "rotate", k.name})
	case r.command == "restore" && r.outcome == "ended the command":
		allowed = append(allowed, other)
	case r.command == "restore":
		allowed = []string{other}
	}
	k.checkData(allowed)
	k.checkBackups()
	return r
}

func (k *keeper) checkData(allowed []string) {
	// This waits for the lock, for a restore that has outlived its client, and for the server.
	k.must(testbed.Retry(testbed.HangLimit, time.Second, func() error {
		_, err := k.Epinio(k.t.Context(), "service", "backup", k.name, "--file", "settled", "--timeout=3m")
		return err
	}))
	found, err := k.console(k.read)
	k.must(err)
	i := slices.IndexFunc(allowed, func(word string) bool { return found == word+word+"200001" })
	if i < 0 {
		k.t.Fatalf("the data is %q, and not all of one of %q", found, allowed)
	}
	k.word = allowed[i]
	k.must(testbed.Retry(30*time.Second, 200*time.Millisecond, func() error {
		_, body, err := testbed.Get("app-" + k.Namespace + ".localhost/" + k.name + "/")
		if strings.TrimSpace(body) != k.word {
			return fmt.Errorf("the app reads %q: %w", body, err)
		}
		return nil
	}))
}

// checkBackups wants every listed backup, and the file if there is one, to be as long as a whole one.
func (k *keeper) checkBackups() {
	output, err := k.Command(k.t.Context(), "kubectl", "epinio", "service", "backups", k.name, "-o", "json").Output()
	var listed []epinio.Backup
	k.must(errors.Join(err, json.Unmarshal(output, &listed)))
	if info, err := os.Stat(filepath.Join(k.Folder, "struck")); err == nil {
		listed = append(listed, epinio.Backup{ID: "the file", Size: info.Size()})
	}
	for _, backup := range listed {
		if backup.Size < k.size*99/100 {
			k.t.Fatalf("%s has %d of %d bytes", backup.ID, backup.Size, k.size)
		}
	}
}
