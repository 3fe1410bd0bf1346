// Warns if the phenotype of a table that PLINK exported is about to be used as a feature.
#include <string.h>

#include "data/table/reader.h"
#include "data/table/table.h"

static bool has_name(char *const *names, int64_t count, const char *name) {
    for (int64_t i = 0; names && i < count; i++)
        if (strcmp(names[i], name) == 0) return true;
    return false;
}

// `plink --recode A` starts its table with the columns FID, IID, PAT, MAT, SEX and PHENOTYPE.
void table_warn_of_phenotype(const table *data) {
    const table_reader *reader = data->reader;
    if (!reader->path || !reader_is_root(reader)) return;
    if (has_name(reader->names, reader->fields, "IID") &&
        has_name(reader->names, reader->fields, "PHENOTYPE") &&
        has_name(data->names, data->columns, "PHENOTYPE"))
        comm_warn(data->ranks,
                  "%s: PLINK's column PHENOTYPE is a feature, which may give the label away; leave "
                  "it out with --ignore PHENOTYPE, or train on the .bed",
                  data->meta.origin);
}
