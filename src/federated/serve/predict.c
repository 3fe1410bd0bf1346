// Scores a table in batches with the servers' help, and turns the rows' leaves into results.
#include "federated/serve/predict.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "federated/job.h"
#include "federated/serve/messages.h"
#include "federated/serve/walk.h"
#include "model/exchange.h"
#include "model/link.h"
#include "predict/request.h"

// ---- Scoring a table ----

typedef struct {
    const table_request *request;
    served_walk walk;
    int64_t batch_rows;
    int32_t *nodes;   // [trees][rows]
    void *results;    // [rows][trees] leaves, or else [rows][outputs] margins or values
    int64_t *numbers; // of the rows that pass --where
} table_scoring;

static void write_leaves(const table_scoring *self, int64_t rows) {
    const int64_t trees = self->walk.model->trees;
    int32_t *leaves = self->results;
    for (int64_t r = 0; r < rows; r++)
        for (int64_t t = 0; t < trees; t++) leaves[r * trees + t] = self->nodes[t * rows + r];
}

// Each margin gets its trees' leaves in their order, as in every other way of predicting.
static void write_margins(const table_scoring *self, int64_t first, int64_t rows) {
    const forest *model = self->walk.model;
    const labelled_rows *meta = &self->request->data->meta;
    const int64_t outputs = model->outputs;
    double *margins = self->results;
    for (int64_t r = 0; r < rows; r++)
        for (int64_t k = 0; k < outputs; k++)
            margins[r * outputs + k] =
                meta->margins ? meta->margins[k * meta->rows + first + r] : model->base_margin[k];
    for (int64_t t = 0; t < model->trees; t++) {
        const forest_node *tree = model->nodes + model->tree_start[t];
        double *output = margins + t % outputs;
        for (int64_t r = 0; r < rows; r++)
            output[r * outputs] += tree[self->nodes[t * rows + r]].value;
    }
    for (int64_t r = 0; self->request->output == STAVE_OUTPUT_VALUE && r < rows; r++)
        apply_link(link_of(model->objective), margins + r * outputs, outputs);
}

// Moves the results that pass --where to the front, and counts them.
static int64_t keep_passing(const table_scoring *self, int64_t rows) {
    const int64_t outputs = self->walk.model->outputs;
    double *values = self->results;
    int64_t kept = 0;
    for (int64_t r = 0; r < rows; r++) {
        if (!row_passes((value_rows){values, rows, outputs}, *self->request->where, r)) continue;
        for (int64_t k = 0; k < outputs; k++) values[kept * outputs + k] = values[r * outputs + k];
        self->numbers[kept++] = r;
    }
    return kept;
}

static stave_status score_batch(const table_scoring *self, int64_t first, int64_t rows) {
    const table_request *request = self->request;
    TRY(walk_with_servers(&self->walk, first, rows, self->nodes));
    if (request->output == STAVE_OUTPUT_LEAF)
        write_leaves(self, rows);
    else
        write_margins(self, first, rows);
    const int64_t count = request->where ? keep_passing(self, rows) : rows;
    const result_rows results = {first, count, self->numbers, self->results};
    return count ? request->receive(request->context, &results) : STAVE_OK;
}

static stave_status allocate_batch(table_scoring *self) {
    const table_request *request = self->request;
    if (!self->walk.positions)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s has no IDs, by which a server would find its rows; give --id COLUMN",
                    request->data->meta.origin);
    TRY(ALLOCATE(self->nodes, self->batch_rows * self->walk.model->trees));
    if (request->where) TRY(ALLOCATE(self->numbers, self->batch_rows));
    return host_allocate((void *)&self->results,
                         self->batch_rows * scoring_row_bytes(request->scorer, request->output), 1);
}

// Collective. Rank 0 has the links, and does the work. A table without rows still makes a request,
// so that a server of another training is always refused.
static stave_status score_batches(table_scoring *self, part_rows *values) {
    table *data = self->request->data;
    const bool idle = comm_rank(data->ranks) != 0;
    TRY(comm_agree(data->ranks, idle ? STAVE_OK : allocate_batch(self)));
    TRY(part_rows_read(values, self->walk.model, data, false));
    for (int64_t first = 0; first < max_i64(data->rows, 1); first += self->batch_rows) {
        const int64_t rows = min_i64(self->batch_rows, data->rows - first);
        TRY(comm_agree(data->ranks, idle ? STAVE_OK : score_batch(self, first, rows)));
    }
    return STAVE_OK;
}

static stave_status predict_with_servers(const table_request *request) {
    const forest *model = request->scorer->model;
    table *data = request->data;
    part_rows values = {0};
    const int64_t most_rows = request_max_rows(max_i64(model->trees, model->outputs));
    table_scoring self = {request,
                          {session_of(data->ranks), model, &values, data->server_positions},
                          .batch_rows = clamp_i64(data->rows, 1, most_rows)};
    table_warn_of_unread_files(data, TABLE_SCORED);
    const stave_status status = score_batches(&self, &values);
    part_rows_free(&values);
    free(self.nodes);
    free(self.results);
    free(self.numbers);
    return status;
}

// ---- The job ----

static stave_status check_prediction(const stave_options *options) {
    if (options->output == STAVE_OUTPUT_CONTRIB || options->allow_contrib)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s cannot be used between organisations: contributions need each row's side "
                    "of every split, which a server does not reveal",
                    options->allow_contrib ? "--allow-contrib" : "--output contrib");
    if (options->split != SPLIT_AUTO)
        return FAIL(STAVE_ERROR_USAGE, "--split has no effect with --connect or --listen");
    return STAVE_OK;
}

static exchange_ops with_servers;

static void fill_exchange(void) {
    with_servers = *exchange_of_ordinary_job();
    with_servers.check_prediction = check_prediction;
    with_servers.predict_part = predict_with_servers;
}

void serving_attach(comm *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!session_of(job) || !session_has_servers(session_of(job))) return;
    pthread_once(&once, fill_exchange);
    comm_set_exchange(job, &with_servers);
}

stave_status check_model_for_scoring(const forest *model, const comm *job) {
    const session *parties = session_of(job);
    if (!parties) return job_check_model(model, job);
    if (model->part.kind != PART_HOLDER)
        return FAIL(STAVE_ERROR_INPUT,
                    "scoring with --connect or --listen needs the label holder's part of a model "
                    "trained between organisations, but this model is %s",
                    model->part.kind ? "a feature party's part, which is for stave serve"
                                     : "no such part; score it without those options");
    if (!session_has_servers(parties))
        return FAIL(STAVE_ERROR_USAGE,
                    "to score with the label holder's part, each feature party must run stave "
                    "serve, but the other end runs another command");
    if (session_link_count(parties) == model->part.feature_parties) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "the number of feature parties is %d in the model, but %d in this job; give a "
                "--trust for each party's server, and a --connect for each that listens",
                model->part.feature_parties, session_link_count(parties));
}
