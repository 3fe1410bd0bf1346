// Reads the labels, weights, IDs, queries and margins from the .fam.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "data/read/plink/plink.h"
#include "data/read/queries.h"
#include "data/read/word_labels.h"
#include "data/table/text/cells.h"

static const char *fam_cell(const plink_text *fam, int64_t row, int64_t field) {
    return fam->cells[row * fam->columns + field];
}

// Besides NA and the like, a phenotype of -9 is missing, and so is a sex of 0.
static cell_kind fam_value(const plink_text *fam, int64_t row, int64_t field, double *value) {
    const char *text = fam_cell(fam, row, field);
    const dialect form = {.separator = ' '};
    const cell_kind kind = cell_value(&form, (cell){text, text + strlen(text), false}, value);
    if (field < FAM_SEX || (*value != -9 && (field != FAM_SEX || *value != 0))) return kind;
    *value = NAN;
    return CELL_MISSING;
}

static stave_status refuse_cell(const plink_reader *reader, int64_t row, int64_t field,
                                const char *what, const char *fault) {
    const plink_text *fam = &reader->fam;
    return FAIL(STAVE_ERROR_INPUT, "%s line %" PRId64 ", column %s: %s cannot be the %s, as it %s",
                fam->path, fam->lines[row], reader->base.names[field],
                quote_text(fam_cell(fam, row, field)).text, what, fault);
}

static stave_status read_number(const plink_reader *reader, int64_t row, int64_t field,
                                const char *what, const char *(*fault_of)(double), double *value) {
    const cell_kind kind = fam_value(&reader->fam, row, field, value);
    if (kind == CELL_MISSING) return STAVE_OK;
    const char *fault = kind == CELL_NUMBER ? fault_of(*value) : "is not a number";
    return fault ? refuse_cell(reader, row, field, what, fault) : STAVE_OK;
}

// The text is left empty in the rows whose `values`, if there are any, are missing.
static stave_status copy_column(const plink_text *fam, int64_t field, const double *values,
                                text_pool *texts) {
    for (int64_t row = 0; row < fam->rows; row++) {
        const char *text = values && isnan(values[row]) ? "" : fam_cell(fam, row, field);
        TRY(pool_add_text(texts, text, (int64_t)strlen(text)));
    }
    return STAVE_OK;
}

// PLINK codes a control as 1 and a case as 2, and then 0 is missing. Without any 2, a column of 0
// and 1 can only be meant as GEMMA and PLINK's --1 read it, so it stays as it is.
static void blank_unknown_status(double *values, int64_t rows) {
    bool has_case = false;
    for (int64_t row = 0; row < rows; row++) {
        const double value = values[row];
        if (!isnan(value) && value != 0 && value != 1 && value != 2) return;
        has_case |= value == 2;
    }
    for (int64_t row = 0; has_case && row < rows; row++)
        if (values[row] == 0) values[row] = NAN;
}

static stave_status read_labels(const plink_reader *reader, int64_t field, table_labels *labels) {
    const plink_text *fam = &reader->fam;
    TRY(ALLOCATE(labels->values, fam->rows));
    for (int64_t row = 0; row < fam->rows; row++) {
        const char *text = fam_cell(fam, row, field);
        const cell_kind kind = fam_value(fam, row, field, &labels->values[row]);
        if (kind == CELL_NUMBER || kind == CELL_MISSING) continue;
        if (kind != CELL_WORD || !is_utf8(text, strlen(text)))
            return refuse_cell(reader, row, field, "label", "is neither a number nor UTF-8 text");
        labels->values[row] = -1; // not missing, and not a control or a case
        if (!*labels->first_word_place)
            (void)snprintf(labels->first_word_place, PLACE_BYTES, "%s at %s line %" PRId64,
                           quote_text(text).text, fam->path, fam->lines[row]);
    }
    if (field >= FAM_PHENOTYPE) blank_unknown_status(labels->values, fam->rows);
    for (int64_t row = 0; row < fam->rows; row++) {
        const char *fault = label_fault(labels->values[row]);
        if (fault && !isnan(labels->values[row]))
            return refuse_cell(reader, row, field, "label", fault);
    }
    if (!*labels->first_word_place) return STAVE_OK;
    text_pool words = {0};
    stave_status status = copy_column(fam, field, labels->values, &words);
    free(labels->values); // if any label is a word, all are read as words
    labels->values = NULL;
    if (!status) status = labels_from_words(&words, fam->rows, labels);
    free(words.bytes);
    return status;
}

static stave_status read_weights(const plink_reader *reader, int64_t field,
                                 row_metadata *metadata) {
    TRY(ALLOCATE(metadata->weights, metadata->rows));
    for (int64_t row = 0; row < metadata->rows; row++) {
        double weight;
        TRY(read_number(reader, row, field, "weight", weight_fault, &weight));
        metadata->weights[row] = (float)weight;
    }
    return STAVE_OK;
}

static stave_status read_margins(const plink_reader *reader, row_metadata *metadata) {
    const field_use *use = &reader->base.use;
    metadata->margin_outputs = use->margin_count;
    TRY(ALLOCATE(metadata->margins, metadata->rows * use->margin_count));
    for (int64_t i = 0; i < metadata->rows * use->margin_count; i++)
        TRY(read_number(reader, i / use->margin_count, use->margin_fields[i % use->margin_count],
                        "margin", label_fault, &metadata->margins[i]));
    return STAVE_OK;
}

static stave_status read_queries(plink_reader *reader, int64_t field, row_metadata *metadata) {
    text_pool runs = {0};
    int64_t last = 0;
    stave_status status = STAVE_OK;
    for (int64_t row = 0; !status && row < metadata->rows; row++) {
        const char *name = fam_cell(&reader->fam, row, field);
        status = queries_add_row(&runs, &last, name, (int64_t)strlen(name));
    }
    if (!status) status = queries_find_starts(&reader->base, &runs, metadata);
    free(runs.bytes);
    return status;
}

static stave_status read_ids(const plink_text *fam, int64_t field, row_metadata *metadata) {
    word_set distinct = {0};
    uLong families = 0;
    stave_status status = copy_column(fam, field, NULL, &metadata->ids);
    for (int64_t row = 0; !status && row < fam->rows; row++) {
        for (int64_t part = FAM_FID; part <= FAM_IID; part++) {
            const char *text = fam_cell(fam, row, part);
            families = crc32_z(families, (const Bytef *)text, strlen(text) + 1);
        }
        const char *id = fam_cell(fam, row, field);
        status = word_set_add(&distinct, id, (int64_t)strlen(id), NULL);
    }
    metadata->families = distinct.count < fam->rows ? (uint32_t)families : 0;
    word_set_clear(&distinct);
    return status;
}

void plink_blank_missing_labels(table_labels *labels, int64_t rows) {
    for (int64_t i = 0; labels->values && i < rows * label_columns(labels); i++) {
        const double label = labels->values[i];
        if (isnan(label)) continue;
        if (labels->words ? !strcmp(labels->words[(int64_t)label], "-9") : label == -9)
            labels->values[i] = NAN;
    }
}

static stave_status check_in_fam(const table_reader *base, const int64_t *fields, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (fields[i] >= base->sample_fields)
            return FAIL(STAVE_ERROR_USAGE,
                        "%s: %s is a variant, so it can only be a feature; take a label, weight, "
                        "ID, query or margin from the .fam's columns, such as IID and PHENO1",
                        base->path, quote_text(base->names[fields[i]]).text);
    return STAVE_OK;
}

stave_status plink_first_pass(table_reader *base, const int64_t roles[ROLES],
                              row_metadata *metadata) {
    plink_reader *reader = (plink_reader *)base;
    TRY(check_in_fam(base, roles, ROLES));
    TRY(check_in_fam(base, base->use.margin_fields, base->use.margin_count));
    metadata->rows = reader->fam.rows;
    if (roles[ROLE_LABEL] != NO_FIELD)
        TRY(read_labels(reader, roles[ROLE_LABEL], &metadata->labels));
    if (roles[ROLE_WEIGHT] != NO_FIELD) TRY(read_weights(reader, roles[ROLE_WEIGHT], metadata));
    if (roles[ROLE_GROUP] != NO_FIELD) TRY(read_queries(reader, roles[ROLE_GROUP], metadata));
    if (base->use.margin_count) TRY(read_margins(reader, metadata));
    if (roles[ROLE_ID] == NO_FIELD || !reader_keeps_role(base, ROLE_ID)) return STAVE_OK;
    return read_ids(&reader->fam, roles[ROLE_ID], metadata);
}
