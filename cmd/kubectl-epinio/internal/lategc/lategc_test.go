package lategc

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func percent() uint64 {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

// percentAfterCollection waits for the cleanup, which has a goroutine of its own.
func percentAfterCollection() uint64 {
	runtime.GC()
	for i := 0; i < 1000 && percent() == latePercent; i++ {
		time.Sleep(10 * time.Millisecond)
	}
	return percent()
}

func TestOnlyOneCollectionIsLate(t *testing.T) {
	usual := percentAfterCollection()
	delay()
	before := percent()
	if after := percentAfterCollection(); before != latePercent || after != usual || usual == latePercent {
		t.Errorf("the percentage went from %d to %d, and after a collection to %d", usual, before, after)
	}
}
