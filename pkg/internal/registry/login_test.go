package registry

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestDockerHubIsKnownByEverySpellingAndPushedToByOne(t *testing.T) {
	for key, pushes := range map[string]bool{
		"https://index.docker.io/v1/": true, "docker.io": false, "index.docker.io": false,
	} {
		login, err := newLogin(&corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{
			corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths": {%q: {"username": "u", "password": "p"}}}`, key),
		}}, "")
		if err != nil || !login.Knows(HostOfImage("team/app:1")) ||
			(login.checkPush("docker.io") == nil) != pushes || login.checkPush("example.com") != nil {
			t.Errorf("%s: got %v, %v", key, err, login.checkPush("docker.io"))
		}
	}
}

func TestAmongLoginsForOneHostTheLongestPathThatFitsIsChosen(t *testing.T) {
	login, err := newLogin(&corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{
		corev1.DockerConfigJsonKey: []byte(`{"auths": {
			"https://example.com/v2/": {"auth": "YTpi"}, "example.com/team": {"auth": "YTpi"},
			"example.com/team/shop": {"auth": "YTpi"}, "example.com/plain": {"username": "a", "password": "b"},
			"other.example.com": {"auth": "YTpi"}}}`),
	}}, "")
	if err != nil {
		t.Fatal(err)
	}
	for repository, want := range map[string]string{
		"example.com/team/shop": "example.com/team/shop", "example.com/team/shopping": "example.com/team",
		"example.com/teams/blog": "https://example.com/v2/", "example.com/plain/blog": "", "other.example.com/blog": "",
	} {
		if got := login.ChosenKey(repository); got != want {
			t.Errorf("%s: got %q, want %q", repository, got, want)
		}
	}
}
