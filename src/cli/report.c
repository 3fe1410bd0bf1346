// Gathers each rank's memory use and traffic, and writes the --report file.
#include "cli/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char no_memory[] = "out of host memory for the report";

// Jansson's functions accept NULL and return a failure, so only the last result needs a check.

int stats_add_valid_set(run_stats *stats, const char *path, int64_t rows) {
    // A path that is not UTF-8 becomes null.
    return json_array_append_new(
        stats->validation,
        json_pack("{so? sI s{}}", "data", json_string(path), "rows", (json_int_t)rows, "metrics"));
}

static json_t *number_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

int stats_add_metric(run_stats *stats, const stave_metric *metric) {
    json_t *metrics = stats->metrics;
    if (metric->set)
        metrics =
            json_object_get(json_array_get(stats->validation, (size_t)metric->set - 1), "metrics");
    if (!json_object_get(metrics, metric->name))
        (void)json_object_set_new(metrics, metric->name, json_array());
    return json_array_append_new(json_object_get(metrics, metric->name),
                                 number_or_null(metric->value));
}

static int add_trial(json_t *list, const stave_trial *trial) {
    json_t *options = json_object(), *held_out = json_object(), *trained = json_object();
    int failed = 0;
    for (int64_t i = 0; i < trial->option_count; i++)
        failed |= json_object_set_new(options, trial->names[i], json_string(trial->values[i]));
    for (int64_t i = 0; i < trial->metric_count; i++) {
        const stave_cv_metric *metric = &trial->best_metrics[i];
        json_t *folds = json_array();
        for (int64_t fold = 0; fold < trial->folds; fold++)
            failed |= json_array_append_new(folds, number_or_null(metric->by_fold[fold]));
        failed |=
            json_object_set_new(metric->held_out ? held_out : trained, metric->name,
                                json_pack("{so so so}", "mean", number_or_null(metric->mean), "std",
                                          number_or_null(metric->deviation), "folds", folds));
    }
    return failed |
           json_array_append_new(list, json_pack("{so sI so so}", "options", options, "best_round",
                                                 (json_int_t)trial->best_round, "metrics", held_out,
                                                 "train_metrics", trained));
}

int stats_add_trials(run_stats *stats, const stave_cv_result *result) {
    stats->trials = json_array();
    int failed = 0;
    for (int64_t i = 0; i < result->trial_count; i++)
        failed |= add_trial(stats->trials, result->trials[i]);
    return failed;
}

static json_t *describe_traffic_kind(stave_traffic kind) {
    return json_pack("{sI sI}", "calls", (json_int_t)kind.calls, "bytes", (json_int_t)kind.bytes);
}

static json_t *describe_traffic(const stave_usage *usage) {
    return json_pack("{so so so so}", "setup", describe_traffic_kind(usage->setup), "splits",
                     describe_traffic_kind(usage->splits), "bits",
                     describe_traffic_kind(usage->bits), "gradients",
                     describe_traffic_kind(usage->gradients));
}

static json_t *describe_rank(const stave_job *job, int rank, const stave_usage *usage) {
    stave_placement placement;
    if (stave_job_placement(job, rank, &placement)) return NULL;
    // A host name that is not UTF-8 becomes null.
    return json_pack("{so? ss ss sI sI sI sI so}", "host", json_string(placement.host), "device",
                     placement.device, "name", placement.device_name, "ordinal",
                     (json_int_t)placement.ordinal, "threads", (json_int_t)placement.threads,
                     "peak_host_bytes", (json_int_t)usage->peak_host_bytes, "peak_device_bytes",
                     (json_int_t)usage->peak_device_bytes, "exchanged", describe_traffic(usage));
}

static json_t *describe_ranks(const stave_job *job, const stave_usage *usage) {
    json_t *list = json_array();
    for (int rank = 0; rank < stave_job_ranks(job); rank++)
        if (json_array_append_new(list, describe_rank(job, rank, &usage[rank]))) {
            json_decref(list);
            return NULL;
        }
    return list;
}

// Adds the traffic with other organisations, if the job has links. Returns non-zero on failure.
static int add_links(const stave_job *job, json_t *report) {
    stave_links links;
    if (stave_job_links(job, &links) || !links.count) return 0;
    return json_object_set_new(report, "links",
                               json_pack("{sI sI sI sI}", "count", (json_int_t)links.count,
                                         "bytes_sent", (json_int_t)links.bytes_sent,
                                         "bytes_received", (json_int_t)links.bytes_received,
                                         "round_trips", (json_int_t)links.round_trips));
}

// Returns the report as text that the caller frees, or NULL if memory ran out.
static char *format_report(const stave_job *job, const run_stats *stats, const stave_usage *usage) {
    // clang-format off
    json_t *report = json_pack("{ss ss sI sI sI sI sf sf sf sf si ss so so sO sO sO*}",
        "version", stave_version(),
        "command", stats->command,
        "rows", (json_int_t)stats->rows,
        "columns", (json_int_t)stats->columns,
        "trees", (json_int_t)stats->trees,
        "rounds", (json_int_t)stats->rounds,
        "load_s", stats->load_s,
        "prepare_s", stats->prepare_s,
        "boost_s", stats->boost_s,
        "predict_s", stats->predict_s,
        "ranks", stave_job_ranks(job),
        "transport", stave_job_transport(job),
        "exchanged", describe_traffic(&usage[0]),
        "devices", describe_ranks(job, usage),
        "metrics", stats->metrics,
        "validation", stats->validation,
        "trials", stats->trials);
    // clang-format on
    char *text = add_links(job, report) ? NULL : json_dumps(report, JSON_INDENT(2));
    json_decref(report);
    return text;
}

static stave_status save(stave_job *job, const run_stats *stats, const stave_usage *usage,
                         const char *path) {
    if (!path) return stave_job_agree(job, STAVE_OK, NULL);
    char *text = format_report(job, stats, usage);
    if (!text) return stave_job_agree(job, STAVE_ERROR_MEMORY, no_memory);
    const size_t length = strlen(text);
    text[length] = '\n'; // in place of the terminator
    const stave_status status = stave_file_write(path, text, length + 1);
    free(text);
    return stave_job_agree(job, status, stave_last_error());
}

stave_status report_write(stave_job *job, const run_stats *stats, const char *path) {
    stave_usage *usage = calloc((size_t)stave_job_ranks(job), sizeof *usage);
    stave_status status = stave_job_agree(job, usage ? STAVE_OK : STAVE_ERROR_MEMORY, no_memory);
    if (!status) status = stave_job_usage(job, path ? usage : NULL);
    if (!status && usage) status = save(job, stats, usage, path);
    free(usage);
    return status;
}
