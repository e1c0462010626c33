package view

// An Effect is what a change came to.
type Effect string

// The effects.
const (
	Unchanged Effect = "unchanged"
	Saved     Effect = "saved" // stored, with nothing rolled out
	Deployed  Effect = "deployed"
	Deleted   Effect = "deleted"
	Pruned    Effect = "pruned"
	Restored  Effect = "restored"
	Planned   Effect = "planned" // a dry run
)

// A Preview is what a dry run found.
type Preview struct {
	// Source is nil unless there is one to push. Of it, only what the volume lacks would travel.
	Source *SourceSummary `json:"source,omitempty"`
	Build  bool           `json:"build"`
	// Services would be created.
	Services []string `json:"services,omitempty"`
	// Changes are those to the definition, and Diff those to the objects, with secret values masked.
	Changes []string `json:"changes"`
	Diff    string   `json:"diff"`
}

// A SourceSummary is the size of a source.
type SourceSummary struct {
	Files   int     `json:"files"`
	Bytes   int64   `json:"bytes"`
	Largest []Share `json:"largest"`
}

// A Share is the size of one file or folder at the top of a source.
type Share struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}
