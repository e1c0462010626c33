package names

import (
	"fmt"
	"math"
	"strings"

	"github.com/agext/levenshtein"
)

// Nearest returns the known word that a mistyped one probably stands for, or "" if none is close.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word)
	nearest, best := "", math.MaxInt
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.Distance(word, lower, nil)
		// One letter makes another word of a short one, as with get and set.
		isTypo := distance <= len(word)/3 && len(word) > 3 ||
			distance <= min(2, len(word)/2) && word != "" && strings.HasPrefix(lower, word[:1])
		if !isTypo {
			distance = len(word)
		}
		isPart := min(len(word), len(lower)) >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower))
		score := 2 * distance
		if len(lower) != len(word) { // of two that are as close, one with swapped letters is likelier
			score++
		}
		if (isTypo || isPart) && score < best {
			nearest, best = candidate, score
		}
	}
	return nearest
}

// Suggest ends a message about an unknown word: with the nearest known one, or else with all of them.
func Suggest(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "the known ones are " + strings.Join(known, ", ")
}
