// Writes and reads the string that describes a variant, and compares alleles and chromosomes.
#include "data/table/variant/variant.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "data/table/name_index.h"

const char *variant_pack(packed_texts *list, const char *chromosome, int64_t position,
                         const char *a1, const char *a2) {
    char number[NUMBER_BYTES];
    const size_t length = (size_t)number_format_whole(position, number) + strlen(chromosome) +
                          strlen(a1) + strlen(a2) + 3;
    char *text = host_pack_add(list, (int64_t)length);
    (void)snprintf(text, length + 1, "%s %s %s %s", chromosome, number, a1, a2);
    return text;
}

bool variant_parse(const char *text, variant *out) {
    variant_part position, *const parts[] = {&out->chromosome, &position, &out->a1, &out->a2};
    for (int i = 0; i < 4; i++) {
        const size_t length = strcspn(text, " ");
        if (!length || length > INT32_MAX || text[length] != (i < 3 ? ' ' : 0)) return false;
        *parts[i] = (variant_part){text, (int)length};
        text += length + 1;
    }
    char *end;
    out->position = strtoll(position.text, &end, 10);
    return end == position.text + position.length;
}

static int part_compare(variant_part a, variant_part b) {
    return a.length != b.length ? a.length - b.length
                                : strncasecmp(a.text, b.text, (size_t)a.length);
}

// PLINK 1.9 writes the human sex chromosomes and the mitochondrial one as numbers.
static variant_part plain_chromosome(variant_part name) {
    static const variant_part numbered[][2] = {{{"X", 1}, {"23", 2}},
                                               {{"Y", 1}, {"24", 2}},
                                               {{"XY", 2}, {"25", 2}},
                                               {{"MT", 2}, {"26", 2}},
                                               {{"M", 1}, {"26", 2}}};
    if (name.length > 3 && strncasecmp(name.text, "chr", 3) == 0)
        name = (variant_part){name.text + 3, name.length - 3};
    for (size_t i = 0; *name.text > '9' && i < sizeof numbered / sizeof *numbered; i++)
        if (part_compare(name, numbered[i][0]) == 0) return numbered[i][1];
    return name;
}

int chromosome_compare(variant_part a, variant_part b) {
    return part_compare(plain_chromosome(a), plain_chromosome(b));
}

// ---- Alleles ----

static bool is_unseen(variant_part allele) {
    return allele.length == 1 && (*allele.text == '0' || *allele.text == '.');
}

// Whether x1 is y1 and x2 is y2.
static bool alleles_agree(variant_part x1, variant_part x2, variant_part y1, variant_part y2) {
    const bool open1 = is_unseen(x1) || is_unseen(y1), open2 = is_unseen(x2) || is_unseen(y2);
    if (open1 && open2) return is_unseen(x1) && is_unseen(y1) && is_unseen(x2) && is_unseen(y2);
    return (open1 || part_compare(x1, y1) == 0) && (open2 || part_compare(x2, y2) == 0);
}

static variant_part other_strand(variant_part allele) {
    static const char bases[] = "ACGT", complements[] = "TGCA";
    const char *base = strchr(bases, toupper((unsigned char)*allele.text));
    return base && allele.length == 1 ? (variant_part){complements + (base - bases), 1} : allele;
}

allele_relation alleles_compare(const variant *a, const variant *b) {
    if (alleles_agree(a->a1, a->a2, b->a1, b->a2)) return ALLELES_SAME;
    if (alleles_agree(a->a1, a->a2, b->a2, b->a1)) return ALLELES_SWAPPED;
    const variant_part c1 = other_strand(b->a1), c2 = other_strand(b->a2);
    return alleles_agree(a->a1, a->a2, c1, c2) || alleles_agree(a->a1, a->a2, c2, c1)
               ? ALLELES_OTHER_STRAND
               : ALLELES_DIFFER;
}

bool alleles_are_alike(const variant *of) {
    return part_compare(of->a1, of->a2) == 0;
}

// ---- Unique names ----

// Appends the variant's string, or else its number, to each variant's name that needs it.
static stave_status extend_names(char *const *names, char *const *variants, int64_t columns,
                                 bool by_number, char ***extended) {
    name_index index;
    stave_status status = name_index_build(&index, names, columns);
    if (!status) status = host_copy_texts(extended, names, columns);
    for (int64_t i = 0; !status && i < columns; i++) {
        const int64_t c = index.sorted[i].column;
        const bool repeated = (i && strcmp(index.sorted[i - 1].name, names[c]) == 0) ||
                              (i + 1 < columns && strcmp(index.sorted[i + 1].name, names[c]) == 0);
        const bool has_id = variant_has_id(names[c]);
        if (!*variants[c] || (has_id && !repeated)) continue;
        char *name;
        const int length = by_number ? asprintf(&name, "%s#%lld", names[c], (long long)c)
                           : has_id  ? asprintf(&name, "%s:%s", names[c], variants[c])
                                     : asprintf(&name, "%s", variants[c]);
        if (length < 0) {
            status = FAIL(STAVE_ERROR_MEMORY, "out of host memory for the variants' names");
            break;
        }
        for (char *space = name; (space = strchr(space, ' '));) *space = ':';
        free((*extended)[c]);
        (*extended)[c] = name;
    }
    name_index_clear(&index);
    return status;
}

stave_status variant_unique_names(char *const *names, char *const *variants, int64_t columns,
                                  char ***unique) {
    char **placed = *unique = NULL;
    stave_status status = extend_names(names, variants, columns, false, &placed);
    if (!status) status = extend_names(placed, variants, columns, true, unique);
    host_free_texts(placed, columns);
    return status;
}
