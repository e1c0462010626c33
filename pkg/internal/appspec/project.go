package appspec

// Project is what the source asks of a build, mostly in its project.toml. It is kept for building the stored source
// again.
type Project struct {
	Builder     string            `json:"builder,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	Group       []Buildpack       `json:"group,omitempty"`
	// StaticRoot is the folder to serve, if the source is nothing but static files.
	StaticRoot string `json:"staticRoot,omitzero"`
}

// A Buildpack is the builder's own, unless it has a Folder or a Script.
type Buildpack struct {
	ID      string `json:"id"`
	Version string `json:"version,omitempty"`
	// Folder is in the source. SetAside means that it is uploaded for the build alone, and is no part of the app.
	Folder   string `json:"folder,omitempty"`
	SetAside bool   `json:"setAside,omitzero"`
	Script   Script `json:"script,omitzero"`
}

// A Script is a buildpack that is written out in project.toml.
type Script struct {
	API    string `json:"api,omitzero"`
	Shell  string `json:"shell,omitzero"`
	Inline string `json:"inline,omitzero"`
}

// BuilderOrder is the id that stands, in a group, for whatever the builder would choose by itself.
const BuilderOrder = "epinio/builder-order"

// IsBuilders reports whether the builder has to have this buildpack.
func (b Buildpack) IsBuilders() bool {
	return b.Folder == "" && b.Script == Script{} && b.ID != BuilderOrder
}

// needsNewerPlugin reports whether a plugin that knows only format 1 would build the stored source in another way.
func (p Project) needsNewerPlugin() bool {
	for _, buildpack := range p.Group {
		if buildpack.SetAside || buildpack.Folder == "" && !buildpack.IsBuilders() {
			return true
		}
	}
	return false
}
