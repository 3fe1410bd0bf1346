// Writes and reads the string that describes a variant.
#include "data/table/variant/variant.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"

const char *variant_pack(packed_texts *list, const char *chromosome, int64_t position,
                         const char *a1, const char *a2) {
    char number[NUMBER_BYTES];
    const size_t length = (size_t)number_format_whole(position, number) + strlen(chromosome) +
                          strlen(a1) + strlen(a2) + 3;
    char *text = host_pack_add(list, (int64_t)length);
    (void)snprintf(text, length + 1, "%s %s %s %s", chromosome, number, a1, a2);
    return text;
}
