//go:build cluster && nodes

package e2e

import "testing"

// TestNodes needs the cluster with three nodes. Its transcripts drain them, and so must run one at a time.
func TestNodes(t *testing.T) { transcripts(t, "nodes", "edit") }
