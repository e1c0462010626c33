package cmdutil

import (
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/epinio/kubectl-epinio/pkg/epinio"
)

// AddAddresses adds --address.
func AddAddresses(cmd *cobra.Command, forward *epinio.ForwardOptions) {
	cmd.Flags().StringSliceVar(&forward.Addresses, "address", []string{"localhost"}, "the local `addresses` to listen on")
}

// Announcing returns a forward that prints its ports.
func (s *Session) Announcing(forward epinio.ForwardOptions, ports []string) epinio.ForwardOptions {
	forward.Ports = ports
	forward.Ready = func(ports []epinio.ForwardedPort) {
		for _, address := range forward.Addresses {
			for _, port := range ports {
				s.PrintLine("Forwarding from %s -> %d", net.JoinHostPort(address, strconv.Itoa(int(port.Local))), port.Remote)
			}
		}
	}
	return forward
}
