package appspec

// Dev is what a manifest says about "kubectl epinio dev". None of it is stored.
type Dev struct {
	// Command is run in place of the web process's.
	Command Command `yaml:"command,omitempty,flow"`
	// Restart is false for a process that reloads by itself.
	Restart *bool `yaml:"restart,omitempty"`
	// AfterSync is run when files have changed, before the restart.
	AfterSync Command `yaml:"afterSync,omitempty,flow"`
	// Rebuild has patterns, as in a .gitignore, for the files that need a build. They come after the defaults.
	Rebuild []string `yaml:"rebuild,omitempty"`
}

// WebCommand returns how to start the web process. It is nil if the image knows.
func (r Record) WebCommand() []string { return r.Launch(r.Spec.commandOf(Web)) }
