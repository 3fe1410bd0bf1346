// Sizing pieces of rows, and queueing their scoring on the device.
#include "predict/scoring.h"

#include "model/exchange.h"

enum { PIECE_BYTES = 32 << 20 }; // of a piece's cells, and of its results
enum { SPARSE_PIECE_ROWS = 1 << 17 };
// with more features, sending the zeros costs more than searching sparse rows
enum { GPU_DENSE_FEATURES = 64 };
// For each CPU thread, a piece has about this many steps down a tree, or else this many rows. A
// split counts as this many steps in a row's contributions.
enum { THREAD_STEPS = 1 << 27, THREAD_ROWS = 64, CONTRIB_STEPS = 32 };

stave_status scoring_for_codes(predictor *scorer, predictor **out) {
    if (scorer->model->codes && !scorer->coded) {
        forest_free(scorer->coded_model); // left by a call that failed
        TRY(forest_by_codes(scorer->model, &scorer->coded_model));
        TRY(predictor_create(scorer->ranks, scorer->coded_model, &scorer->coded));
    }
    *out = scorer->coded ? scorer->coded : scorer;
    return STAVE_OK;
}

int64_t scoring_row_bytes(const predictor *scorer, stave_output output) {
    return predictor_width(scorer, output) *
           (int64_t)(output == STAVE_OUTPUT_LEAF ? sizeof(int32_t) : sizeof(double));
}

static int64_t cell_bytes(const predictor *scorer) {
    return scorer->layout.features * (int64_t)sizeof(float);
}

// On the CPU, a dense row is faster as long as writing it costs no more than walking the trees.
// Recoding changes zeros to other values, so recoded rows are always dense.
bool scoring_keeps_sparse(const predictor *scorer) {
    const int64_t most =
        scorer->dev->kind == DEVICE_CUDA ? GPU_DENSE_FEATURES : 4 * scorer->layout.steps;
    return !scorer->layout.recoded.columns &&
           (scorer->always_sparse || scorer->layout.features > most);
}

// A call can be interrupted only between pieces, so on the CPU each takes well under a second.
static int64_t rows_between_interrupts(const predictor *scorer, stave_output output) {
    if (scorer->dev->kind == DEVICE_CUDA) return MAX_ROWS;
    const int64_t steps = output == STAVE_OUTPUT_CONTRIB ? CONTRIB_STEPS * scorer->contribs.splits
                                                         : scorer->layout.steps;
    return scorer->dev->threads * round_up(divide_up(THREAD_STEPS, max_i64(steps, 1)), THREAD_ROWS);
}

int64_t scoring_piece_rows(const predictor *scorer, stave_output output, bool sparse) {
    const int64_t widest = max_i64(sparse ? PIECE_BYTES / SPARSE_PIECE_ROWS : cell_bytes(scorer),
                                   scoring_row_bytes(scorer, output));
    const int64_t most = min_i64(scorer->most_piece_rows, rows_between_interrupts(scorer, output));
    const int64_t rows = clamp_i64(PIECE_BYTES / max_i64(widest, 1), 1, most);
    return output == STAVE_OUTPUT_CONTRIB ? min_i64(rows, scorer->contribs.most_rows) : rows;
}

stave_status scoring_prepare(predictor *scorer, stave_output output) {
    if (output != STAVE_OUTPUT_CONTRIB || scorer->contribs.sums) return STAVE_OK;
    return contrib_plan_build(scorer->dev, scorer->model, &scorer->layout, &scorer->map,
                              &scorer->contribs);
}

stave_status scoring_open_buffers(predictor *scorer, stave_output output) {
    const int64_t bytes = max_i64(PIECE_BYTES, scoring_row_bytes(scorer, output));
    if (scorer->result_bytes >= bytes) return STAVE_OK;
    scorer->result_bytes = 0;
    stage_close(&scorer->cells);
    device_release(scorer->dev, scorer);
    TRY(stage_open(&scorer->cells, scorer->dev, max_i64(PIECE_BYTES, cell_bytes(scorer))));
    TRY(device_allocate(scorer->dev, scorer, MEMORY_DEVICE, &scorer->results, bytes, 1));
    scorer->result_bytes = bytes;
    return STAVE_OK;
}

result_kind scoring_result_kind(stave_output output, bool adding) {
    return output == STAVE_OUTPUT_LEAF ? RESULT_LEAVES : adding ? RESULT_ADDED : RESULT_MARGINS;
}

void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results) {
    if (output == STAVE_OUTPUT_VALUE && scorer->layout.link != LINK_IDENTITY)
        scorer->ops->link(scorer->dev, &scorer->layout, rows, results);
    if (output == STAVE_OUTPUT_LEAF && scorer->layout.leaf_number)
        scorer->ops->number_leaves(scorer->dev, &scorer->layout, rows, results);
}

// The ranks divide the walks, if all of them have the leaf values.
stave_status scoring_contribute(predictor *scorer, comm *ranks, const cell_view *cells,
                                double *out) {
    device *dev = scorer->dev;
    const contrib_ops *ops = dev->kind == DEVICE_CUDA ? &contrib_cuda : &contrib_cpu;
    const contrib_plan *plan = &scorer->contribs;
    const exchange_ops *exchange = exchange_of(scorer->ranks);
    const bool divided = ranks && exchange->shares_leaf_values;
    const int64_t rank = divided ? comm_rank(ranks) : 0, size = divided ? comm_size(ranks) : 1;
    const contrib_piece piece = {cells->rows, round_up(cells->rows, 64) / 32, cells->position,
                                 plan->walk_count * rank / size,
                                 plan->walk_count * (rank + 1) / size};
    const int64_t sums = plan->outputs * plan->groups * piece.rows;
    scorer->ops->transpose(dev, &scorer->layout, cells, plan->cells);
    if (ranks) exchange->begin(ranks, plan->sides, plan->splits * piece.words / 2);
    ops->decide_splits(dev, &scorer->layout, plan, piece);
    if (ranks) TRY(exchange->route_rows(ranks));
    if (size > 1)
        comm_begin_sum(ranks, plan->sums, sums);
    else
        device_zero(dev, plan->sums, sums * sizeof *plan->sums);
    ops->walk(dev, &scorer->layout, plan, piece);
    if (size > 1) TRY(comm_finish_sum(ranks, TRAFFIC_SETUP));
    if (out) ops->write(dev, plan, piece.rows, out);
    return STAVE_OK;
}

void scoring_queue(predictor *scorer, const cell_view *cells, stave_output output, bool adding,
                   void *out) {
    if (output == STAVE_OUTPUT_CONTRIB) {
        (void)scoring_contribute(scorer, NULL, cells, out); // only a collective fails
        return;
    }
    scorer->latest_variant =
        scorer->ops->walk(scorer->dev, &scorer->layout, cells, scorer->wanted_variant,
                          scoring_result_kind(output, adding), out);
    scoring_link(scorer, output, cells->rows, out);
}
