package view

// A Service is an instance of a catalog entry.
type Service struct {
	Meta                  Meta   `json:"meta"`
	CatalogService        string `json:"catalog_service"`
	CatalogServiceVersion string `json:"catalog_service_version"`
	// Status is deployed, not-ready, unknown, or data-kept or backups-kept for what a deleted instance has left.
	Status         string            `json:"status"`
	BoundApps      []string          `json:"boundapps"`
	InternalRoutes []string          `json:"internal_routes"`
	Settings       map[string]string `json:"settings,omitempty"`
	// Details are for connecting. Only "show" has them.
	Details map[string]string `json:"details,omitempty"`

	StatusMessage  string   `json:"statusmessage,omitempty"`
	CatalogMissing bool     `json:"catalog_missing,omitempty"`
	ChartVersion   string   `json:"chart_version,omitempty"`
	Images         []string `json:"images,omitempty"`
	Release        string   `json:"release,omitempty"`

	Backups BackupStatus `json:"backups,omitzero"`
	// Disks are its volumes. Only "show" has them.
	Disks []Disk `json:"disks,omitempty"`
	// Warnings say what needs attention, and what to do.
	Warnings []string `json:"warnings,omitempty"`
}

// An Item is one line of the inventory.
type Item struct {
	Meta Meta `json:"meta"`
	// Kind is app or service.
	Kind         string   `json:"kind"`
	Chart        string   `json:"chart"`
	ChartVersion string   `json:"chart_version"`
	Images       []string `json:"images"`

	Builder    string   `json:"builder,omitempty"`
	Buildpacks []string `json:"buildpacks,omitempty"`
	// Base is the run image that the app is on, by digest.
	Base string `json:"base,omitempty"`
	// NewerBase is absent where that could not be found out.
	NewerBase *bool `json:"newer_base,omitempty"`
}
