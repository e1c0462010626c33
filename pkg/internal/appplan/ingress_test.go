package appplan

import "testing"

func TestTheIngressClassWhereTheSettingsNameNone(t *testing.T) {
	nginx := IngressClass{Name: "nginx", Controller: "k8s.io/ingress-nginx"}
	alb := IngressClass{Name: "alb", Controller: "ingress.k8s.aws/alb"}
	listed := func(classes ...IngressClass) Ingress { return Ingress{Listed: true, Classes: classes} }
	gkeWithNginx := Ingress{Listed: true, Classes: []IngressClass{nginx}, OnGKE: true}
	withDefault := listed(IngressClass{Name: "a", Default: true}, nginx)
	const local, public = "shop.localhost/api", "shop.example.com"
	for name, test := range map[string]struct {
		ingress       Ingress
		route, stored string
		hasRun        bool
		want          string
	}{
		"the only one":                   {listed(nginx), local, "", true, "nginx"},
		"a default":                      {withDefault, public, "", false, ""},
		"a default, since it was chosen": {withDefault, public, "nginx", true, "nginx"},
		"a default, since it had none":   {withDefault, local, Unserved, true, "a"},
		"ALB, for an app that is served": {listed(alb), public, "", true, ""},
		"GKE, for an app that is served": {Ingress{OnGKE: true}, local, "", true, ""},
		"several":                        {listed(nginx, alb), public, "", false, ""},
		"several, since it was chosen":   {listed(nginx, alb), public, "nginx", true, "nginx"},
		"chosen by an admin":             {Ingress{}, public, "nginx", true, "nginx"},
		"gone since it was chosen":       {listed(), public, "nginx", true, ""},
		"ALB":                            {listed(alb), public, "", false, "alb"},
		"ALB, for localhost":             {listed(alb), local, "", false, ""},
		"GKE, for localhost":             {Ingress{OnGKE: true}, local, "", false, Unserved},
		"GKE, for localhost still":       {Ingress{OnGKE: true}, local, Unserved, true, Unserved},
		"GKE, once it has a domain":      {Ingress{OnGKE: true}, public, Unserved, true, ""},
		"GKE with nginx":                 {gkeWithNginx, public, "", false, "nginx"},
		"GKE with nginx, and served":     {gkeWithNginx, public, "", true, ""},
	} {
		if got := test.ingress.ClassFor([]string{test.route}, test.stored, test.hasRun); got != test.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
