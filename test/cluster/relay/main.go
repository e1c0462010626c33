//go:build unix

// Relay connects the machine's loopback to the test cluster's network namespace, which has no link to
// the outside. A listening socket stays in the namespace where it was made, so the work is split in two:
//
//	relay open NAME... -- COMMAND...   listens on free ports, sets NAME_PORT for each, and becomes COMMAND
//	relay serve                        run by COMMAND inside: passes each connection to the same port there
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	firstDescriptor = 3
	countVariable   = "RELAY_LISTENERS"
)

func main() {
	args := os.Args[1:]
	switch dashes := slices.Index(args, "--"); {
	case dashes > 1 && dashes < len(args)-1 && args[0] == "open":
		log.Fatal(open(args[1:dashes], args[dashes+1:]))
	case slices.Equal(args, []string{"serve"}):
		log.Fatal(serve())
	default:
		log.Fatal("usage: relay open NAME... -- COMMAND... | relay serve")
	}
}

func open(names, command []string) error {
	env := append(os.Environ(), fmt.Sprintf("%s=%d", countVariable, len(names)))
	// The runtime may own low descriptors until the exec, so the sockets are moved there last.
	var sockets []int
	for _, name := range names {
		socket, port, err := listen()
		if err != nil {
			return err
		}
		sockets = append(sockets, socket)
		env = append(env, fmt.Sprintf("%s_PORT=%d", name, port))
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	for i, socket := range sockets {
		if err := unix.Dup2(socket, firstDescriptor+i); err != nil {
			return err
		}
	}
	return syscall.Exec(program, command, env)
}

// listen takes a port below those of NodePorts and of outgoing connections, so that it is free inside too.
func listen() (socket, port int, err error) {
	low, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, 0, err
	}
	defer unix.Close(low)
	for range 100 {
		port = 20000 + rand.IntN(10000)
		if unix.Bind(low, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}) == nil {
			socket, err = unix.FcntlInt(uintptr(low), unix.F_DUPFD_CLOEXEC, 100)
			return socket, port, errors.Join(err, unix.Listen(low, unix.SOMAXCONN))
		}
	}
	return 0, 0, errors.New("no free port on the loopback")
}

func serve() error {
	count, err := strconv.Atoi(os.Getenv(countVariable))
	if err != nil {
		return fmt.Errorf("not started below 'relay open': %w", err)
	}
	failed := make(chan error)
	for i := range count {
		listener, err := net.FileListener(os.NewFile(uintptr(firstDescriptor+i), "listener"))
		if err != nil {
			return err
		}
		go func() {
			for {
				outside, err := listener.Accept()
				if err != nil {
					failed <- err
					return
				}
				go pass(outside)
			}
		}()
	}
	return <-failed
}

func pass(outside net.Conn) {
	defer outside.Close()
	inside, err := net.Dial("tcp", outside.LocalAddr().String())
	if err != nil {
		return
	}
	defer inside.Close()
	var both sync.WaitGroup
	both.Go(func() { pour(inside, outside) })
	both.Go(func() { pour(outside, inside) })
	both.Wait()
}

// pour copies until either side ends; the peers see any failure as a closed connection.
func pour(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.(*net.TCPConn).CloseWrite()
}
