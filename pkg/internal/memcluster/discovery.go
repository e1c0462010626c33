package memcluster

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
)

var serverVersion = version.Info{Major: "1", Minor: "34", GitVersion: "v1.34.0", Platform: "linux/amd64"}

// discover returns the document in which the API server describes itself at a path, or nil if the path has none.
func (c *Cluster) discover(path string) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	root, groupVersion, _ := strings.Cut(strings.Trim(path, "/"), "/")
	switch {
	case root == "version":
		return serverVersion
	case root == "api" && groupVersion == "":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case root == "apis" && groupVersion == "":
		return c.apiGroups()
	}
	list := metav1.APIResourceList{GroupVersion: groupVersion}
	for _, r := range c.resources {
		if r.kind.GroupVersion().String() == groupVersion {
			resource := metav1.APIResource{Name: r.plural, Kind: r.kind.Kind, Namespaced: !r.global}
			list.APIResources = append(list.APIResources, resource)
		}
	}
	if len(list.APIResources) == 0 {
		return nil
	}
	return list
}

// apiGroups lists all but the core group. Each has one version here.
func (c *Cluster) apiGroups() metav1.APIGroupList {
	var list metav1.APIGroupList
	for _, r := range c.resources {
		listed := slices.ContainsFunc(list.Groups, func(group metav1.APIGroup) bool { return group.Name == r.kind.Group })
		if listed || r.kind.Group == "" {
			continue
		}
		only := metav1.GroupVersionForDiscovery{GroupVersion: r.kind.GroupVersion().String(), Version: r.kind.Version}
		list.Groups = append(list.Groups, metav1.APIGroup{
			Name: r.kind.Group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only,
		})
	}
	return list
}
