// Aligns a table's variants to a model's, and reports how that went.
#include "data/table/variant/alignment.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "data/table/variant/pair.h"
#include "options/options.h"

typedef struct {
    int64_t of[VARIANT_OUTCOMES];
    int64_t variants, needed; // all the model's, and those that it needs
    int64_t first_lacking;    // the first needed one that is not found
} outcome_counts;

void table_limit_absent_variants(table *data, const stave_options *options) {
    data->alignment.absent_limit = options->max_absent_variants;
    if (!data->variants && options_given(options, "max-absent-variants") &&
        comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "--max-absent-variants has no effect on %s, which is not from PLINK files",
                  data->meta.origin);
}

static stave_status apply_outcomes(table *data, const model_columns *model, const uint8_t *outcomes,
                                   int32_t *found, outcome_counts *counts) {
    variant_alignment *alignment = &data->alignment;
    for (int64_t c = 0; c < model->columns; c++) {
        if (outcomes[c] == NOT_A_VARIANT) continue;
        counts->of[outcomes[c]]++;
        counts->variants++;
        if (!model->used[c]) continue;
        counts->needed++;
        if (outcomes[c] >= VARIANT_ABSENT) {
            if (!alignment->absent_columns) counts->first_lacking = c;
            found[c] = (int32_t)(data->columns + alignment->absent_columns++);
        } else if (outcomes[c] == VARIANT_SWAPPED) {
            if (!alignment->swapped) TRY(ALLOCATE(alignment->swapped, data->columns));
            alignment->swapped[found[c]] = true;
        }
    }
    return STAVE_OK;
}

static void warn_of_doubts(const table *data, const int64_t *of) {
    if (of[VARIANT_OTHER_STRAND])
        comm_warn(data->ranks,
                  "%s: %" PRId64 " of the variants that do not match seem to be on the other "
                  "strand. If so, A/T and C/G variants may be too, and those would be misread, "
                  "since their letters cannot show it; correct the strands with plink --flip",
                  data->meta.origin, of[VARIANT_OTHER_STRAND]);
    if (of[VARIANT_UNCHECKED] && of[VARIANT_SWAPPED])
        comm_warn(data->ranks,
                  "%s: %" PRId64 " variants list the same allele twice, so a swap of their alleles "
                  "cannot be seen; they are read as they are",
                  data->meta.origin, of[VARIANT_UNCHECKED]);
}

static stave_status report(table *data, const model_columns *model, const outcome_counts *counts,
                           uint32_t checksum) {
    variant_alignment *alignment = &data->alignment;
    const int64_t *of = counts->of, lacking = alignment->absent_columns;
    const int64_t mismatched = of[VARIANT_MISMATCHED] + of[VARIANT_OTHER_STRAND];
    if (!of[VARIANT_SWAPPED] && !of[VARIANT_ABSENT] && !mismatched) return STAVE_OK;
    char summary[MESSAGE_BYTES], effect[PLACE_BYTES] = "";
    (void)snprintf(summary, sizeof summary,
                   "%s: of the model's %" PRId64 " variants, %" PRId64 " swapped (corrected), "
                   "%" PRId64 " absent, %" PRId64 " did not match",
                   data->meta.origin, counts->variants, of[VARIANT_SWAPPED], of[VARIANT_ABSENT],
                   mismatched);
    if (lacking)
        (void)snprintf(effect, sizeof effect,
                       "; so %" PRId64 " of the %" PRId64 " that it uses are missing, such as %s",
                       lacking, counts->needed,
                       quote_text(model->names[counts->first_lacking]).text);
    const bool too_many =
        lacking && (double)lacking / (double)counts->needed > alignment->absent_limit;
    if (checksum != alignment->reported && comm_rank(data->ranks) == 0) {
        if (!too_many) comm_warn(data->ranks, "%s%s", summary, effect);
        warn_of_doubts(data, of);
    }
    alignment->reported = too_many ? 0 : checksum;
    if (!too_many) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s%s. That is a larger share than --max-absent-variants allows; check that the "
                "IDs and strands are those of training, or raise that option",
                summary, effect);
}

stave_status table_align(table *data, const model_columns *model, int32_t *found) {
    uint8_t *outcomes;
    TRY(ALLOCATE(outcomes, model->columns));
    outcome_counts counts = {0};
    stave_status status =
        pair_variants((variant_list){model->columns, model->names, model->variants},
                      (variant_list){data->columns, data->names, data->variants}, outcomes, found);
    if (!status) status = apply_outcomes(data, model, outcomes, found, &counts);
    if (!status)
        status = report(data, model, &counts, (uint32_t)crc32(0, outcomes, (uInt)model->columns));
    free(outcomes);
    return status;
}

stave_status table_hide_other_variants(table *data, int64_t columns, const int32_t *found) {
    TRY(ALLOCATE(data->alignment.hidden, data->columns));
    bool *hidden = data->alignment.hidden;
    memset(hidden, true, (size_t)data->columns);
    for (int64_t c = 0; c < columns; c++)
        if (found[c] < data->columns) hidden[found[c]] = false;
    int64_t count = 0;
    for (int64_t c = 0; c < data->columns; c++) {
        count += hidden[c];
        if (hidden[c] && !column_is_variant(data->variants, c))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has the feature %s, which the model lacks; to continue training, leave "
                        "it out with --ignore",
                        data->meta.origin, table_quote_column(data, c).text);
    }
    if (count && comm_rank(data->ranks) == 0)
        comm_warn(data->ranks, "%s: %" PRId64 " variants that the model lacks are left out",
                  data->meta.origin, count);
    return STAVE_OK;
}

void table_warn_of_unchecked_alleles(table *data, const model_columns *model) {
    if (!model->variants == !data->variants || data->warnings.warned_of_alleles) return;
    data->warnings.warned_of_alleles = true;
    if (comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "%s: only %s from PLINK files, so the alleles cannot be compared; the values "
                  "must count the same alleles as in training",
                  data->meta.origin,
                  data->variants ? "this table, and not the training table, is"
                                 : "the training table, and not this one, was");
}
