//go:build cluster && catalog

package e2e

import "testing"

// TestCatalog needs the images that "make test-catalog" pushes.
func TestCatalog(t *testing.T) { transcripts(t, "catalog", "edit") }
