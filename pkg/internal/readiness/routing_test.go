package readiness

import (
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNodesGetWhatIsLeftOfTheirTimeToFollow(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	slice := func(ready bool, ages ...time.Duration) discoveryv1.EndpointSlice {
		s := discoveryv1.EndpointSlice{
			Endpoints: []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: &ready}}},
		}
		for _, age := range ages {
			s.ManagedFields = append(s.ManagedFields, metav1.ManagedFieldsEntry{Time: &metav1.Time{Time: now.Add(-age)}})
		}
		return s
	}
	type found = []discoveryv1.EndpointSlice
	for name, c := range map[string]struct {
		found found
		want  time.Duration
	}{
		"no such Service":           {nil, 0},
		"changed just now":          {found{slice(true, 0)}, 3 * time.Second},
		"changed a moment ago":      {found{slice(true, 3*time.Second)}, time.Second},
		"changed long ago":          {found{slice(true, time.Hour)}, 0},
		"the newest writer counts":  {found{slice(true, time.Hour, 2*time.Second, time.Minute)}, 2 * time.Second},
		"the newest slice counts":   {found{slice(true, 2*time.Second), slice(false, time.Hour)}, 2 * time.Second},
		"the change is yet to come": {found{slice(false, time.Hour)}, 3 * time.Second},
		"another server's clock":    {found{slice(true, -time.Hour)}, 3 * time.Second},
	} {
		if got := routingDelayLeft(c.found, now); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
