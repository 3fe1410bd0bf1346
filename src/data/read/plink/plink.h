// What the files of the PLINK reader share. None of its operations is collective.
//
// A fileset is three files. The .fam has a line for each sample, which is a row. The .bim has a
// line for each variant, which is a column. The .bed has the genotypes, one variant after another.
// The reader's fields are the .fam's columns and then the variants, as `plink --recode A` has them.
#pragma once

#include "data/read/format.h"

BEGIN_C

// The .fam's columns. Any number of phenotypes follow these.
enum { FAM_FID, FAM_IID, FAM_FATHER, FAM_MOTHER, FAM_SEX, FAM_PHENOTYPE };

// The two bits of a genotype. A byte holds four samples, with the first in its lowest bits.
enum { BED_TWO_A1, BED_MISSING, BED_ONE_A1, BED_NO_A1 };

// A .fam or a .bim in memory, cut into cells at spaces and tabs.
typedef struct {
    char *path;
    int64_t rows, columns;
    text_pool text;
    char **cells;   // [rows][columns], within `text`
    int64_t *lines; // each row's line number
} plink_text;

typedef struct {
    table_reader base;
    byte_file file;
    uint8_t *inflated; // the whole .bed if it is gzip, and else NULL
    plink_text fam;
    int64_t variant_bytes; // what each variant takes of the .bed
} plink_reader;

bool reader_is_plink(const table_reader *reader);

// Whether `path` is named as a .bed is, and has a .bim beside it.
bool plink_has_bim(const char *path);
// Whether `file` is the .bim or the .fam of the .bed at `path`.
bool plink_reads_beside(const char *path, const char *file);
// Reads the file that goes with a .bed. `extension` is "bim" or "fam". Clear it after a failure
// too.
stave_status plink_text_read(const char *bed_path, const char *extension, plink_text *out);
void plink_text_clear(plink_text *text);

// Copies `bytes` bytes of each of `count` variants, from its byte `first_byte` on, to
// out[i * stride]. It uses the rank's threads.
stave_status plink_read_packed(plink_reader *reader, const int32_t *fields, int64_t count,
                               int64_t first_byte, int64_t bytes, int64_t stride, uint8_t *out);

// Checks that the .bed is variant-major, and that it has the samples of the .fam and `variants`.
stave_status plink_check_bed(plink_reader *reader, const char *bim_path, int64_t variants);

// Refuses a file, and gives the plink2 command that converts it. `flag` is how plink2 reads it.
stave_status plink_refuse(const char *path, const char *what, const char *flag);

// Fails, with the path to give instead, if `path` is only the prefix that PLINK's --bfile takes.
stave_status plink_check_not_prefix(const char *path);

// Makes the labels of -9 missing, for labels that go with genotypes but come from another file.
void plink_blank_missing_labels(table_labels *labels, int64_t rows);

// The reader_ops of these names.
stave_status plink_first_pass(table_reader *base, const int64_t roles[ROLES],
                              row_metadata *metadata);
stave_status plink_scan(table_reader *base, pass *cells);

END_C
