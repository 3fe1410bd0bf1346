// Opens a PLINK fileset: names its fields from the .fam and the .bim, and keeps their alleles.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/number.h"
#include "data/read/plink/plink.h"
#include "data/table/variant/variant.h"

enum { FAM_NAME_BYTES = 32 };

// The .bim's columns are the chromosome, the ID, the genetic distance, the position, A1 and A2. As
// in PLINK, the distance may be left out.
enum { BIM_CHROMOSOME, BIM_ID, BIM_LEAST_COLUMNS = 5, BIM_COLUMNS };

static stave_status read_fam(plink_reader *reader) {
    plink_text *fam = &reader->fam;
    TRY(plink_text_read(reader->base.path, "fam", fam));
    if (fam->columns < FAM_PHENOTYPE)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %" PRId64 " columns, but a .fam has FID, IID, father, mother, sex and "
                    "then any phenotypes, with spaces or tabs between them",
                    fam->path, fam->columns);
    if (strcasecmp(fam->cells[FAM_FID], "FID") == 0 && strcasecmp(fam->cells[FAM_IID], "IID") == 0)
        return FAIL(STAVE_ERROR_INPUT, "%s starts with a header, which a .fam never has; remove it",
                    fam->path);
    if (fam->rows > MAX_ROWS)
        return FAIL(STAVE_ERROR_INPUT, "%s has more than %" PRId64 " rows", fam->path, MAX_ROWS);
    reader->variant_bytes = divide_up(fam->rows, 4);
    return STAVE_OK;
}

static void add_text(packed_texts *pack, const char *text) {
    const size_t length = strlen(text);
    memcpy(host_pack_add(pack, (int64_t)length), text, length);
}

static void add_fam_name(packed_texts *names, int64_t field) {
    static const char *const fixed[FAM_PHENOTYPE] = {"FID", "IID", "PAT", "MAT", "SEX"};
    char phenotype[FAM_NAME_BYTES];
    (void)snprintf(phenotype, sizeof phenotype, "PHENO%" PRId64, field - FAM_PHENOTYPE + 1);
    add_text(names, field < FAM_PHENOTYPE ? fixed[field] : phenotype);
}

static stave_status add_variant(const plink_text *bim, int64_t row, packed_texts *variants) {
    char *const *cells = bim->cells + row * bim->columns, *const *last = cells + bim->columns - 3;
    const char *end = last[0] + strlen(last[0]);
    double position;
    if (number_parse(last[0], end, &position) != end || position != floor(position) ||
        fabs(position) > 0x1p53)
        return FAIL(STAVE_ERROR_INPUT, "%s line %" PRId64 ": the position %s is not a whole number",
                    bim->path, bim->lines[row], quote_text(last[0]).text);
    const char *text =
        variant_pack(variants, cells[BIM_CHROMOSOME], (int64_t)position, last[1], last[2]);
    if (!is_utf8(text, strlen(text)))
        return FAIL(STAVE_ERROR_INPUT, "%s line %" PRId64 " is not UTF-8", bim->path,
                    bim->lines[row]);
    return STAVE_OK;
}

static stave_status name_fields(plink_reader *reader, const plink_text *bim) {
    table_reader *base = &reader->base;
    const int64_t fam_fields = reader->fam.columns, fields = fam_fields + bim->rows;
    packed_texts names, variants;
    TRY(host_pack_begin(&names, fields, fam_fields * FAM_NAME_BYTES + bim->text.size));
    base->names = names.texts;
    base->fields = fields;
    base->sample_fields = fam_fields;
    TRY(host_pack_begin(&variants, fields, bim->text.size + bim->rows * NUMBER_BYTES));
    base->variants = variants.texts;
    for (int64_t field = 0; field < fam_fields; field++) {
        add_fam_name(&names, field);
        add_text(&variants, "");
    }
    for (int64_t row = 0; row < bim->rows; row++) {
        add_text(&names, bim->cells[row * bim->columns + BIM_ID]);
        TRY(add_variant(bim, row, &variants));
    }
    return STAVE_OK;
}

static stave_status read_fileset(plink_reader *reader, plink_text *bim) {
    TRY(read_fam(reader));
    TRY(plink_text_read(reader->base.path, "bim", bim));
    if (bim->columns < BIM_LEAST_COLUMNS || bim->columns > BIM_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %" PRId64 " columns, but a .bim has six: chromosome, ID, genetic "
                    "distance, position, A1 and A2, with spaces or tabs between them",
                    bim->path, bim->columns);
    if (bim->rows > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "%s has %" PRId64 " variants, and the limit is %" PRId64,
                    bim->path, bim->rows, MAX_COLUMNS);
    TRY(name_fields(reader, bim));
    return plink_check_bed(reader, bim->path, bim->rows);
}

static void close_plink(table_reader *base) {
    plink_reader *reader = (plink_reader *)base;
    bytes_close(&reader->file);
    free(reader->inflated);
    plink_text_clear(&reader->fam);
}

static void locate_sample(const table_reader *base, int64_t row, char *text, size_t bytes) {
    const plink_text *fam = &((const plink_reader *)base)->fam;
    (void)snprintf(text, bytes, "%s line %" PRId64, fam->path, fam->lines[row]);
}

static const reader_ops plink_ops = {.name = "PLINK",
                                     .first_pass = plink_first_pass,
                                     .scan = plink_scan,
                                     .find_words = reader_find_number_words,
                                     .locate_row = locate_sample,
                                     .close = close_plink,
                                     .gives_numbers = true};

bool reader_is_plink(const table_reader *reader) {
    return reader->ops == &plink_ops;
}

static stave_status open_plink(table_reader **out, byte_file *file, const stave_options *options,
                               file_use use) {
    unsigned char start[3] = {0};
    int64_t got;
    TRY(bytes_read(file, 0, sizeof start, start, &got));
    if (got < 3 || start[0] != 0x6c || start[1] != 0x1b)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s does not start as a PLINK .bed file does, so it is damaged, or is older "
                    "than PLINK 1.00",
                    file->path);
    if (start[2] == 0) return plink_refuse(file->path, "an old, sample-major .bed file", "--bfile");
    if (start[2] != 1) return plink_refuse(file->path, "a PLINK 2 .pgen file", "--pfile");
    TRY(reader_extend(out, sizeof(plink_reader), &plink_ops));
    plink_reader *reader = (plink_reader *)*out;
    reader->file = *file;
    *file = (byte_file){0};
    plink_text bim = {0};
    const stave_status status = read_fileset(reader, &bim);
    plink_text_clear(&bim);
    return status;
}

static bool is_plink(const unsigned char *start, int64_t size) {
    return size >= 2 && start[0] == 0x6c && start[1] == 0x1b;
}

const file_format plink_file_format = {is_plink, open_plink};
