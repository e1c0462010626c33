//go:build linux

package main

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestARatioAndItsVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		measured, reference series
		want                ratio
		misses              bool
	}{
		"a count at its limit":         {exactly(4), exactly(4), ratio{1, 0}, false},
		"a count over its limit":       {exactly(5), exactly(4), ratio{1.25, 0}, true},
		"a little over, and scattered": {series{1, 1.1, 1.2}, exactly(1), ratio{1.1, 0.248}, false},
		"a little over, and steady":    {series{1.09, 1.1, 1.11}, exactly(1), ratio{1.1, 0.025}, true},
		"a machine that slows down":    {series{1.1, 2.2, 3.3}, series{1, 2, 3}, ratio{1.1, 0}, true},
	} {
		got := ratioOf(c.measured, c.reference)
		if math.Abs(got.value-c.want.value)+math.Abs(got.margin-c.want.margin) > 0.001 || got.misses(1) != c.misses {
			t.Errorf("%s: got %+v, which misses 1: %v", name, got, got.misses(1))
		}
	}
}

func TestTheIntervalHoldsTheTrueRatioIn19RunsOf20(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const runs, truth = 2000, 3 / 2.5
	for _, references := range []int{kubeletRounds, 2 * kubeletRounds} {
		held := 0
		for range runs {
			var pushes, floors series
			for range kubeletRounds {
				pushes = append(pushes, 2.5+random.Float64())
			}
			for range references {
				floors = append(floors, 1.8+1.4*float64(random.IntN(2)))
			}
			if r := ratioOf(pushes, floors); math.Abs(r.value-truth) <= r.margin {
				held++
			}
		}
		if share := float64(held) / runs; share < 0.93 || share > 0.98 {
			t.Errorf("with %d samples of the floor, it held in %.3f of the runs", references, share)
		}
	}
}
