// Chooses the cuts of a rank's columns. An even sample of the rows cuts them all. Then a column of
// few values is cut again from every row, and one of many values from a sample drawn by weight.
// The variants of a .bed skip all of that: counting their genotypes gives the same cuts.
#include <stdlib.h>

#include "base/memory.h"
#include "data/bin/bed/bed.h"

// Some of the columns, and cuts that are to replace theirs.
typedef struct {
    int32_t *columns;
    int64_t count;
    found_cuts found;
} second_cuts;

void keep_cuts(found_cuts *found, int64_t column, const float *cuts) {
    const int32_t count = found->summaries[column].cuts;
    if (count <= 0) return;
    memmove(found->cuts + found->cut_count, cuts, (size_t)count * sizeof *cuts);
    found->cut_count += count;
}

static bool is_counted(const table *source, const found_cuts *found, int64_t column) {
    return found->shape.bins >= GENOTYPE_VALUES && column_is_in_bed(source, column);
}

// Collective. Lists the numeric columns whose sample has few values, or those that have many.
// `anywhere` is set if any rank has one.
static stave_status list_columns(const table *source, const found_cuts *found, bool few,
                                 second_cuts *second, int64_t *anywhere) {
    TRY(ALLOCATE(second->columns, found->end - found->first));
    for (int64_t column = found->first; column < found->end; column++) {
        const bool categorical = source->categories && source->categories[column].count;
        const bool has_few = found->summaries[column - found->first].values <= found->shape.bins;
        if (!categorical && has_few == few && !is_counted(source, found, column))
            second->columns[second->count++] = (int32_t)column;
    }
    second->found.shape = found->shape;
    TRY(ALLOCATE(second->found.summaries, second->count));
    *anywhere = second->count;
    return comm_max_host(source->ranks, anywhere, 1);
}

// The columns keep the first sample's estimate of their common bin.
static stave_status replace_cuts(found_cuts *found, const second_cuts *second) {
    float *old = found->cuts;
    const float *kept = old, *fresh = second->found.cuts;
    const int64_t room = found->cut_count + second->found.cut_count + 1;
    float *merged;
    TRY(ALLOCATE(merged, room));
    found->cuts = merged;
    found->cut_capacity = room;
    found->cut_count = 0;
    for (int64_t i = 0, next = 0; i < found->end - found->first; i++) {
        column_summary *summary = &found->summaries[i];
        const float *cuts = kept;
        kept += max_i64(summary->cuts, 0);
        if (next < second->count && second->columns[next] == found->first + i) {
            const int32_t count = second->found.summaries[next++].cuts;
            // A weighted sample may show only one of a column's many values.
            if (count > 0 || summary->values <= found->shape.bins) summary->cuts = count;
            if (count > 0) {
                cuts = fresh;
                fresh += count;
            }
        }
        keep_cuts(found, i, cuts);
    }
    free(old);
    return STAVE_OK;
}

static void clear_second(second_cuts *second) {
    free(second->columns);
    free(second->found.summaries);
    free(second->found.cuts);
}

// Collective.
static stave_status cut_by_weight(value_stream *input, second_cuts *second) {
    const table *source = input->source;
    drawn_rows sample = {0};
    stave_status status =
        sample_by_weight(&source->meta, source->rows, second->found.shape.bins, &sample);
    if (!status)
        status = cut_from_sample(input, &sample, second->columns, second->count, &second->found);
    drawn_rows_clear(&sample);
    return status;
}

// Collective.
static stave_status cut_again(value_stream *input, found_cuts *found, bool few) {
    second_cuts second = {0};
    int64_t anywhere = 0;
    stave_status status = list_columns(input->source, found, few, &second, &anywhere);
    if (!status && anywhere)
        status = few ? cut_from_all_rows(input, second.columns, second.count, &second.found)
                     : cut_by_weight(input, &second);
    if (!status && second.count) status = replace_cuts(found, &second);
    clear_second(&second);
    return status;
}

// Collective. It leaves the counted columns without cuts, and with summaries of zeros.
static stave_status cut_evenly(value_stream *input, drawn_rows *sample, found_cuts *found) {
    table *source = input->source;
    const int64_t all = found->end - found->first;
    TRY(comm_agree(source->ranks,
                   sample_evenly(&source->meta, source->rows, found->shape.bins, sample)));
    found->shape = sample->shape;
    TRY(ALLOCATE(found->summaries, all));
    int32_t *columns;
    TRY(ALLOCATE(columns, all));
    int64_t count = 0;
    for (int64_t column = found->first; column < found->end; column++)
        if (!is_counted(source, found, column)) columns[count++] = (int32_t)column;
    const selection cells = {columns, count, sample->rows, sample->count};
    stave_status status = cut_from_sample(input, sample, columns, count, found);
    for (int64_t i = count - 1; i >= 0; i--) {
        const column_summary summary = found->summaries[i];
        found->summaries[i] = (column_summary){0};
        found->summaries[columns[i] - found->first] = summary;
    }
    if (!status) status = warn_of_lost_resolution(source, found, &cells);
    free(columns);
    return status;
}

static stave_status cut_by_counting(value_stream *input, const drawn_rows *sample,
                                    second_cuts *counted, found_cuts *found) {
    TRY(ALLOCATE(counted->columns, found->end - found->first));
    for (int64_t column = found->first; column < found->end; column++)
        if (is_counted(input->source, found, column))
            counted->columns[counted->count++] = (int32_t)column;
    if (!counted->count) return STAVE_OK;
    TRY(ALLOCATE(counted->found.summaries, counted->count));
    TRY(bed_find_cuts(input, sample, counted->columns, counted->count, &counted->found));
    TRY(replace_cuts(found, counted));
    for (int64_t i = 0; i < counted->count; i++)
        found->summaries[counted->columns[i] - found->first] = counted->found.summaries[i];
    return STAVE_OK;
}

stave_status choose_cuts(value_stream *input, found_cuts *found) {
    const table *source = input->source;
    drawn_rows sample = {0};
    second_cuts counted = {0};
    stave_status status = cut_evenly(input, &sample, found);
    if (!status)
        status = comm_agree(source->ranks, cut_by_counting(input, &sample, &counted, found));
    clear_second(&counted);
    drawn_rows_clear(&sample);
    TRY(status);
    if (input->method.finds_rare_values && found->shape.partial) TRY(cut_again(input, found, true));
    if (input->method.follows_weights && weights_differ(&source->meta, source->rows))
        TRY(cut_again(input, found, false));
    return STAVE_OK;
}
