// Implements `stave plan`: estimates a training job on 1 to 1,024 ranks, and prints text or JSON.
#include "plan/plan.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "boost/settings.h"
#include "data/table/column_choice.h"
#include "model/describe/describe.h"
#include "model/link.h"
#include "objective/labels/label_columns.h"
#include "objective/labels/targets.h"
#include "options/table.h"

enum { DOUBLINGS = 11 }; // 1 to 1,024 ranks
static const double THREAD_CELL_RATE = 1.5, THREAD_MEMORY_RATE = 5;
static const double LEAST_SPEED_UP = 1.25; // that makes twice the ranks worthwhile

typedef struct {
    planned_job job;
    rank_plan plans[DOUBLINGS];
    int64_t fewest, useful; // ranks; the first is 0 if none fit
} report;

static stave_status read_shape(const char *text, shard *all) {
    char *end;
    const double rows = strtod(text, &end),
                 columns = *end == 'x' || *end == 'X' ? strtod(end + 1, &end) : 0;
    if (*end ||
        !(rows >= 1 && rows <= (double)MAX_ROWS && columns >= 1 && columns <= (double)MAX_COLUMNS))
        return FAIL(STAVE_ERROR_USAGE,
                    "--shape must be ROWSxCOLUMNS, as in 2000000x16000, with at most %lld rows and "
                    "%lld columns",
                    (long long)MAX_ROWS, (long long)MAX_COLUMNS);
    all->rows = (int64_t)rows;
    all->schema.columns = all->splittable_count = (int64_t)columns;
    return STAVE_OK;
}

static stave_status count_label(void *count, const char *name) {
    ++*(int64_t *)count;
    return STAVE_OK;
}

// Assumes that every column is dense, has missing values and uses all its bins.
static stave_status outline_shape(const stave_options *options, shard *all) {
    TRY(read_shape(options->shape, all));
    int64_t targets = 0;
    if (options->label) TRY(column_list_each(options->label, count_label, &targets));
    all->meta.labels.several = targets > 1 ? targets : 0;
    all->meta.origin = (char *)"the table";
    all->cuts.max_bins = options->max_bins;
    all->any_missing = true;
    const int64_t cuts =
        min_i64(all->rows, options->max_bins - (options->max_bins == BYTE_BINS)) - 1;
    const int64_t needed = max_i64(1, divide_up(cuts, BYTE_CUTS)),
                  parts = needed > MOST_PARTS ? 1 : needed;
    // plan_memory() decides whether each rank has enough of them for 2 bits.
    if (cuts + 2 <= TWO_BIT_BINS && may_store_two_bits(storage_asked(options)))
        all->two_bit.columns = all->schema.columns;
    else if (needed > MOST_PARTS)
        all->by_entry.columns = all->schema.columns;
    else
        all->columns = parts * all->schema.columns;
    all->entry_count = all->rows * all->by_entry.columns;
    TRY(ALLOCATE(all->global_column, shard_columns(all)));
    TRY(ALLOCATE(all->cuts.count, shard_columns(all)));
    for (int64_t c = 0; c < shard_columns(all); c++) {
        all->global_column[c] = (int32_t)(c / parts);
        all->cuts.count[c] = (int32_t)(all->columns ? min_i64(cuts, BYTE_CUTS) : cuts);
    }
    return STAVE_OK;
}

static stave_status count_outputs(planned_job *job) {
    const stave_options *options = job->options;
    const labelled_rows *data = &job->columns->meta;
    if (data->labels.several && !is_survival(options->objective)) {
        job->outputs_kind = OUTPUTS_TARGETS;
        job->outputs = data->labels.several;
        return label_columns_check(data, options);
    }
    if (options->quantiles.count) {
        job->outputs_kind = OUTPUTS_QUANTILES;
        job->outputs = options->quantiles.count;
        return STAVE_OK;
    }
    const bool several = has_output_per_class(options->objective);
    job->outputs =
        several || has_any_outputs(options->objective) ? max_i64(1, options->num_class) : 1;
    if (!several || options->num_class > 0) return STAVE_OK;
    if (!job->columns->meta.labels.values)
        return FAIL(STAVE_ERROR_USAGE, "without labels, this objective needs --num-class");
    forest *model = NULL;
    const stave_status status = targets_start_model(job->columns, options, 0, &model);
    if (!status) job->outputs = model->outputs;
    forest_free(model);
    return status;
}

static double seconds_of(const rank_plan *plan) {
    return plan->compute_seconds + plan->exchange_seconds;
}

static stave_status make_plans(report *all) {
    TRY(count_outputs(&all->job));
    for (int i = 0; i < DOUBLINGS; i++) {
        rank_plan *plan = &all->plans[i];
        plan->ranks = (int64_t)1 << i;
        TRY(plan_memory(&all->job, plan));
        plan_time(&all->job, plan);
        if (!plan->fits) continue;
        if (!all->fewest || (all->useful == plan->ranks / 2 &&
                             seconds_of(plan - 1) >= LEAST_SPEED_UP * seconds_of(plan)))
            all->useful = plan->ranks;
        if (!all->fewest) all->fewest = plan->ranks;
    }
    for (int64_t too_few = all->fewest / 2; all->fewest - too_few > 1;) {
        rank_plan between = {.ranks = (too_few + all->fewest) / 2};
        TRY(plan_memory(&all->job, &between));
        *(between.fits ? &all->fewest : &too_few) = between.ranks;
    }
    return STAVE_OK;
}

static bool is_assumption(const option_entry *entry) {
    return entry->about.commands == STAVE_FOR_PLAN && entry->type != OPTION_TEXT &&
           entry->offset != offsetof(stave_options, valid_rows);
}

static void print_text(FILE *out, const report *all) {
    const planned_job *job = &all->job;
    (void)fprintf(
        out, "%lld rows, %lld columns, %lld trees, on %s.\n\n%6s %12s %12s %14s %12s %12s\n",
        (long long)job->columns->rows, (long long)job->columns->schema.columns,
        (long long)job->options->rounds * job->outputs, job->kind == DEVICE_CUDA ? "GPUs" : "CPUs",
        "ranks", "GPU MB", "host MB", "exchanged MB", "seconds", "in exchange");
    for (const rank_plan *plan = all->plans; plan < all->plans + DOUBLINGS; plan++)
        (void)fprintf(out, "%6lld %12.0f %12.0f %14.0f %12s %11.0f%%%s\n", (long long)plan->ranks,
                      (double)plan->device_bytes / 1e6, (double)plan->host_bytes / 1e6,
                      (double)plan->exchanged_bytes / 1e6,
                      short_number(round(seconds_of(plan) * 100) / 100).text,
                      100 * plan->exchange_seconds / fmax(seconds_of(plan), DBL_MIN),
                      !plan->fits        ? "  does not fit"
                      : plan->in_batches ? "  histograms in batches"
                                         : "");
    (void)fputs("\nMemory and traffic are a rank's. Seconds are a projection of boosting alone.\n",
                out);
    if (!all->fewest) (void)fputs("It fits on no number of ranks up to 1,024.\n", out);
    if (all->fewest)
        (void)fprintf(out, "The fewest ranks that fit: %lld.\n", (long long)all->fewest);
    if (all->fewest && all->useful < all->plans[DOUBLINGS - 1].ranks)
        (void)fprintf(out,
                      "More ranks than %lld will not help much: each repeats the work on the rows, "
                      "and waits for the others.\n",
                      (long long)all->useful);
    (void)fputs("\nThe model's inputs, which are options:\n", out);
    for (const option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        char value[NUMBER_BYTES];
        if (!is_assumption(entry)) continue;
        option_format(entry, job->options, value, sizeof value);
        (void)fprintf(out, "  --%-18s %-6s %s\n", entry->about.name, value, entry->about.help);
    }
}

// Jansson's builders accept NULL and pass the failure on.
static int print_json(FILE *out, const report *all) {
    json_t *plans = json_array(), *inputs = json_object();
    int failed = 0;
    for (const rank_plan *plan = all->plans; plan < all->plans + DOUBLINGS; plan++)
        // clang-format off
        failed |= json_array_append_new(plans, json_pack("{sI sb sb sI sI sI sI sf sf}",
            "ranks", (json_int_t)plan->ranks,
            "fits", plan->fits,
            "histograms_in_batches", plan->in_batches,
            "peak_device_bytes", (json_int_t)plan->device_bytes,
            "peak_host_bytes", (json_int_t)plan->host_bytes,
            "collectives", (json_int_t)plan->collectives,
            "exchanged_bytes", (json_int_t)plan->exchanged_bytes,
            "exchange_s", plan->exchange_seconds,
            "boost_s", seconds_of(plan)));
    // clang-format on
    for (const option_entry *entry = option_table; entry < option_table + option_count; entry++) {
        const void *field = (const char *)all->job.options + entry->offset;
        if (is_assumption(entry))
            failed |= json_object_set_new(inputs, entry->about.name,
                                          entry->type == OPTION_REAL
                                              ? json_real(*(const double *)field)
                                              : json_integer(*(const int64_t *)field));
    }
    json_t *whole = json_pack("{sI sI sI sI so so}", "rows", (json_int_t)all->job.columns->rows,
                              "columns", (json_int_t)all->job.columns->schema.columns,
                              "fewest_ranks", (json_int_t)all->fewest, "useful_ranks",
                              (json_int_t)all->useful, "inputs", inputs, "plans", plans);
    failed |= json_dumpf(whole, out, JSON_INDENT(2)) || fputc('\n', out) == EOF;
    json_decref(whole);
    return failed;
}

static stave_status print_report(const report *all, char **text) {
    size_t size;
    FILE *out = open_memstream(text, &size);
    int failed = !out;
    if (out && all->job.options->format == FORMAT_JSON)
        failed = print_json(out, all);
    else if (out)
        print_text(out, all);
    if (out) failed |= fclose(out);
    return failed ? FAIL(STAVE_ERROR_MEMORY, "out of host memory for the plan") : STAVE_OK;
}

// Replaces the default rates, which are a GPU's, for a CPU job. The copy shares the options'
// strings.
static stave_options with_rates(const stave_options *options) {
    stave_options rated = *options;
    const double threads = (double)max_i64(1, options->threads);
    if (options->device != WANT_CPU) return rated;
    if (!options_given(options, "cell-rate")) rated.cell_rate = THREAD_CELL_RATE * threads;
    if (!options_given(options, "memory-rate")) rated.memory_rate = THREAD_MEMORY_RATE * threads;
    return rated;
}

stave_status plan_describe(table *source, const stave_options *options, char **text) {
    if (!source == !options->shape)
        return FAIL(STAVE_ERROR_USAGE, "a plan needs either --data or --shape");
    if (source && comm_size(table_job(source)) > 1)
        return FAIL(STAVE_ERROR_USAGE, "a plan is made by one rank; run stave plan without mpirun");
    if (options->format == FORMAT_DOT)
        return FAIL(STAVE_ERROR_USAGE, "a plan's --format is text or json");
    TRY(options_check(options));
    const device_kind kind = options->device == WANT_CPU ? DEVICE_CPU : DEVICE_CUDA;
    shard shaped = {0}, *read = NULL;
    stave_status status =
        source ? shard_outline(source, options, kind, &read) : outline_shape(options, &shaped);
    if (read) read->any_missing = true; // only a full pass could tell
    const stave_options rated = with_rates(options);
    report all = {.job = {&rated, read ? read : &shaped, 0, !source, source && source->sparse, kind,
                          OUTPUTS_JOINT}};
    if (!status) status = make_plans(&all);
    if (!status) status = print_report(&all, text);
    shard_free(read);
    free(shaped.global_column);
    free(shaped.cuts.count);
    return status;
}
