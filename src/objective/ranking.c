// Sets up the queries for the ranking objectives, and queues the steps of a round on any back end.
#include "objective/ranking.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

static rank_query describe_query(const labelled_rows *data, const float *targets, int64_t index,
                                 int64_t depth) {
    rank_query query = {.start = (int32_t)data->group_start[index]};
    int64_t rows_with[MAX_RELEVANCE + 1] = {0};
    for (int64_t row = query.start; row < data->group_start[index + 1]; row++) {
        rows_with[(int)targets[row]] += row_weight(data, row) > 0;
        query.count += row_weight(data, row) > 0;
    }
    query.top_count = (int32_t)min_i64(depth, query.count);
    query.span = (int32_t)max_i64(query.top_count, (int64_t)sqrt(query.count));
    const double ideal = ideal_dcg(rows_with, query.top_count);
    query.inverse_ideal_dcg = ideal > 0 ? 1 / ideal : 0;
    return query;
}

typedef struct {
    const labelled_rows *data;
    const float *targets;
    int64_t depth;
    rank_query *queries;
    int32_t *query_of;
} query_loop;

static void describe_queries(void *context, loop_range range) {
    const query_loop loop = *(query_loop *)context;
    const labelled_rows *data = loop.data;
    for (int64_t index = range.begin; index < range.end; index++) {
        loop.queries[index] = describe_query(data, loop.targets, index, loop.depth);
        for (int64_t row = data->group_start[index]; row < data->group_start[index + 1]; row++)
            loop.query_of[row] = (int32_t)index;
    }
}

static stave_status upload_queries(const ranking *ranker, const labelled_rows *data,
                                   const scored_rows *rows, int64_t depth) {
    rank_query *queries = NULL;
    int32_t *query_of = NULL;
    stave_status status = ALLOCATE(queries, data->groups);
    if (!status) status = ALLOCATE(query_of, data->rows);
    if (!status) {
        parallel_for(threads_for(data), data->groups, 1, describe_queries,
                     &(query_loop){data, rows->host_targets, depth, queries, query_of});
        device_copy(rows->dev, ranker->queries, queries, data->groups * sizeof *queries);
        device_copy(rows->dev, ranker->query_of, query_of, data->rows * sizeof *query_of);
    }
    free(queries);
    free(query_of);
    return status;
}

stave_status ranking_allocate(ranking *ranker, device *dev, const void *owner, int64_t rows,
                              int64_t groups) {
    *ranker = (ranking){.key_bits = 32 + 64 - __builtin_clzll((uint64_t)groups)};
    TRY(DEVICE_ALLOCATE(dev, owner, ranker->queries, groups));
    TRY(DEVICE_ALLOCATE(dev, owner, ranker->query_of, rows));
    TRY(DEVICE_ALLOCATE(dev, owner, ranker->slots, rows));
    TRY(DEVICE_ALLOCATE(dev, owner, ranker->parts, rows));
    return sort_space_open(&ranker->order, dev, owner, rows);
}

stave_status ranking_open(ranking *ranker, const void *owner, const labelled_rows *data,
                          const scored_rows *rows, const stave_options *options) {
    if (!data->group_start)
        return FAIL(STAVE_ERROR_USAGE,
                    "ranking needs queries, and %s has none: give --group, --group-file, qid: "
                    "fields or a file of query sizes named FILE.query",
                    data->origin);
    TRY(ranking_allocate(ranker, rows->dev, owner, data->rows, data->groups));
    ranker->pairwise = objective_of(options->objective)->ranking == RANKING_PAIRWISE;
    return upload_queries(ranker, data, rows, ranker->pairwise ? options->rank_depth : 1);
}

void ranking_queue(ranking *ranker, device *dev, const gradient_pass *pass,
                   const stave_options *options, int64_t round) {
    const ranking_ops *ops = dev->kind == DEVICE_CUDA ? &ranking_cuda : &ranking_cpu;
    ranker->key = random_key((uint64_t)options->seed, RANDOM_RANKING, (uint64_t)round);
    ops->step(dev, ranker, pass, RANK_KEY);
    sort_ops_of(dev)->sort(dev, &ranker->order, ranker->key_bits);
    ops->step(dev, ranker, pass, RANK_SLOT);
    const int terms = ranker->pairwise ? 1 : XENDCG_TERMS;
    for (ranker->term = 0; ranker->term < terms; ranker->term++)
        for (rank_step step = RANK_SPAN; step <= RANK_QUERY; step++)
            ops->step(dev, ranker, pass, step);
    ops->step(dev, ranker, pass, RANK_GRADIENT);
}
