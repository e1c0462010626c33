package view

import (
	"time"

	"github.com/epinio/kubectl-epinio/pkg/internal/appspec"
)

// A Part is one app or service of a system.
type Part struct {
	Meta Meta `json:"meta"`
	// Kind is app or service.
	Kind        string `json:"kind"`
	Environment string `json:"environment,omitempty"`
	// State is an app's state, a service's status, or "not created".
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	// Commit, Image and URLs are an app's, and Catalog is a service's.
	Commit  string   `json:"commit,omitempty"`
	Image   string   `json:"image_url,omitempty"`
	URLs    []string `json:"urls"`
	Catalog string   `json:"catalog_service,omitempty"`
	// Left is true of an app that was pushed from the manifest, and is no longer in it.
	Left bool `json:"left,omitempty"`
}

// NotCreated is the state of a part that only the manifest has.
const NotCreated = "not created"

// AppPart sums an app up.
func AppPart(a App) Part {
	return Part{
		Meta: a.Meta, Kind: "app", State: string(a.State), Message: a.StatusMessage,
		Commit: a.Commit, Image: a.ImageURL, URLs: List(a.URLs),
	}
}

// RecordPart is an app that has just been changed, or built, with no word on its state.
func RecordPart(namespace string, record appspec.Record, urls []string) Part {
	return Part{
		Meta: Meta{Name: record.Name, Namespace: namespace}, Kind: "app",
		Commit: record.Image.Commit.String(), Image: record.Image.Reference, URLs: List(urls),
	}
}

// ServicePart sums a service up.
func ServicePart(s Service) Part {
	return Part{
		Meta: s.Meta, Kind: "service", State: s.Status, Message: s.StatusMessage, Catalog: s.CatalogService, URLs: []string{},
	}
}

// A SystemPreview is a copy of a system that expires.
type SystemPreview struct {
	Meta    Meta      `json:"meta"`
	System  string    `json:"system"`
	Expires time.Time `json:"expires"`
	Parts   []Part    `json:"parts"`
}

// URLs lists those of its apps.
func (p SystemPreview) URLs() []string {
	var urls []string
	for _, part := range p.Parts {
		urls = append(urls, part.URLs...)
	}
	return urls
}
