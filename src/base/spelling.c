// Compares words and measures their edit distance, in the same way under every locale.
#include "base/spelling.h"

#include <string.h>

enum { LONGEST_WORD = 48 }; // nothing longer is compared

static int fold(char letter) {
    if (letter >= 'A' && letter <= 'Z') return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

static bool alike(const char *a, const char *b, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (fold(a[i]) != fold(b[i])) return false;
    return true;
}

static const char *after(const char *spelling, size_t length) {
    return spelling + length + (spelling[length] == ' ');
}

bool spelling_listed(const char *word, const char *list) {
    for (size_t length; (length = strcspn(list, " ")) > 0; list = after(list, length))
        if (length == strlen(word) && alike(word, list, length)) return true;
    return false;
}

// Insertions, deletions, substitutions and swaps of neighbours cost one each.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j) {
                best = min_i64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min_i64(best, cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            }
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                best = min_i64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    return cost[a_length][b_length];
}

// Whether the word is the start or the end of the spelling, as "depth" is of "max-depth".
static bool abbreviates(const char *word, size_t typed, const char *spelling, size_t length) {
    return typed >= 3 && typed < length &&
           (alike(word, spelling, typed) || alike(word, spelling + length - typed, typed));
}

void spelling_consider(const char *word, const char *list, nearest_spelling *nearest) {
    const size_t typed = strlen(word);
    if (typed > LONGEST_WORD) return;
    const int allowed = typed < 6 ? 1 : 2;
    for (size_t length; (length = strcspn(list, " ")) > 0; list = after(list, length)) {
        if (length > LONGEST_WORD) continue;
        int distance = edit_distance(word, (int)typed, list, (int)length);
        if (distance > allowed) {
            if (!abbreviates(word, typed, list, length)) continue;
            distance = allowed + 1;
        }
        if (!nearest->text || distance < nearest->distance)
            *nearest = (nearest_spelling){list, (int)length, distance};
    }
}
