// Exact TreeSHAP contributions, computed from the side that each row takes at every split.
//
// Take the path to a leaf, and a column that it splits on. Let z be the share of the cover that
// follows the path at that column's splits, and let o be 1 if the row follows it there, or else 0.
// The leaf contributes to column i
//
//     value * (o_i - z_i) * integral over t from 0 to 1 of product over j != i of f_j(t),
//     where f_j(t) = z_j (1 - t) + o_j t.
//
// The integrand is a polynomial, so Gauss-Legendre quadrature is exact. A "walk" is one depth-first
// traversal of a tree for four values of t. It multiplies the factors on the way down, and sums the
// leaves on the way up. A deep tree takes several walks. Each split's term is rounded to fixed
// point, so that the sums are the same in any order.
#pragma once

#include "predict/walk.h"

BEGIN_C

enum { POINTS = 4, MOST_CONTRIB_DEPTH = 128 };

// Whether a row follows an edge and the path's earlier edges on the same column: it follows them
// all, this is the first that it does not follow, or an earlier one was.
enum { ON_PATH, OFF_PATH_HERE, OFF_PATH_EARLIER, PATH_STATES };

typedef struct __attribute__((aligned(16))) {
    double factor[PATH_STATES][POINTS]; // multiplies the product on the way down the edge
    double weight[PATH_STATES][POINTS]; // of the leaves below it, in its column's contribution
} edge_table;

enum { MOVE_DOWN, MOVE_TO_LEAF, MOVE_UP };

typedef struct __attribute__((aligned(16))) {
    int32_t split, edge;
    float value;    // of a leaf
    int8_t depth;   // of the split
    int8_t earlier; // the depth of the last split above it on the same column, or -1
    uint8_t move, right;
} walk_step;

typedef struct {
    int64_t first, end; // steps
    int64_t output;
} tree_walk;

// What is worked out once for a model. Contributions are summed by group, which is a feature or,
// for a model that is split into parts, all of one rank's features. Pointers are to device memory.
typedef struct {
    int64_t splits, walk_count, groups, outputs;
    int64_t width;              // results for one output, the last being the bias
    double scale;               // of the fixed point
    const int64_t *split_node;  // among the layout's
    const int32_t *split_group; // by split
    const int32_t *group_of;    // by result, or -1 for a column that no tree uses
    const double *bias;         // by output
    const edge_table *edges;
    const walk_step *steps;
    const tree_walk *walks;

    int64_t most_rows; // of a piece, for which these have room
    float *cells;      // [features][rows]
    uint32_t *sides;   // [splits][words]: 1 where the row goes right
    int64_t *sums;     // [outputs][groups][rows]
} contrib_plan;

// Some rows, and the walks that this rank takes.
typedef struct {
    int64_t rows, words;
    const int32_t *position; // as in cell_view
    int64_t first_walk, end_walk;
} contrib_piece;

// The work is queued.
typedef struct {
    // Writes each row's side of every split: zeros at the splits that another rank owns.
    void (*decide_splits)(device *dev, const forest_layout *layout, const contrib_plan *plan,
                          contrib_piece piece);
    // Adds the walks' terms to the sums.
    void (*walk)(device *dev, const forest_layout *layout, const contrib_plan *plan,
                 contrib_piece piece);
    void (*write)(device *dev, const contrib_plan *plan, int64_t rows, double *out);
} contrib_ops;

extern const contrib_ops contrib_cpu, contrib_cuda;

// The device memory belongs to `plan`, even after a failure.
stave_status contrib_plan_build(device *dev, const forest *model, const forest_layout *layout,
                                const used_features *map, contrib_plan *plan);

SHARED bool goes_right(const forest_layout *layout, const contrib_plan *plan, contrib_piece piece,
                       int64_t split, int64_t row) {
    const full_node node = layout->nodes[plan->split_node[split]];
    if (row >= piece.rows || (piece.position && piece.position[feature_of(node)] < 0)) return false;
    const float cell = plan->cells[feature_of(node) * piece.rows + row];
    return route(ask_full_node(layout->sets, node, cell), node.link & 1, 0);
}

// What the walk saves at a split while it visits a child: the product during the left child, and
// the left child's sums and term during the right one.
typedef struct {
    double kept[POINTS], term;
} walk_frame;

SHARED void add_term(int64_t *sum, int64_t term) {
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)sum, (unsigned long long)term);
#else
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)term);
#endif
}

// `frames` and `standings` have an item for each level.
SHARED void walk_row(const contrib_plan *plan, contrib_piece piece, tree_walk walk, int64_t row,
                     walk_frame *frames, uint8_t *path_states) {
    double product[POINTS] = {1, 1, 1, 1}, total[POINTS] = {0, 0, 0, 0}, term = 0;
    const uint32_t *sides = plan->sides + row / 32;
    int64_t *sums = plan->sums + walk.output * plan->groups * piece.rows + row;
    for (const walk_step *next = plan->steps + walk.first; next < plan->steps + walk.end; next++) {
        const walk_step step = *next;
        const edge_table *edge = &plan->edges[step.edge];
        walk_frame *frame = &frames[step.depth];
        double below[POINTS];
        int path_state;
        if (step.move == MOVE_UP) {
            path_state = path_states[step.depth];
            for (int q = 0; q < POINTS; q++) {
                below[q] = total[q];
                product[q] = frame->kept[q];
                total[q] = step.right ? product[q] : 0;
            }
            term = step.right ? frame->term : 0;
        } else {
            path_state = (sides[step.split * piece.words] >> row % 32 & 1) != step.right;
            if (step.earlier >= 0 && path_states[step.earlier] != ON_PATH)
                path_state = OFF_PATH_EARLIER;
            for (int q = 0; q < POINTS; q++) below[q] = product[q] * edge->factor[path_state][q];
        }
        if (step.move == MOVE_DOWN) {
            path_states[step.depth] = (uint8_t)path_state;
            if (step.right) frame->term = term;
            for (int q = 0; q < POINTS; q++) {
                frame->kept[q] = step.right ? total[q] : product[q];
                product[q] = below[q];
                total[q] = 0;
            }
            term = 0;
            continue;
        }
        for (int q = 0; q < POINTS; q++) {
            const double leaves = step.move == MOVE_TO_LEAF ? below[q] * step.value : below[q];
            term += edge->weight[path_state][q] * leaves;
            total[q] += leaves;
        }
        if (step.right)
            add_term(sums + plan->split_group[step.split] * piece.rows,
                     (int64_t)(term * plan->scale));
    }
}

// One result. `at` is an index into [rows][outputs][width].
SHARED double contribution(const contrib_plan *plan, int64_t rows, int64_t at) {
    const int64_t item = at % plan->width, output = at / plan->width % plan->outputs;
    if (item == plan->width - 1) return plan->bias[output];
    const int64_t group = plan->group_of[item], row = at / plan->width / plan->outputs;
    if (group < 0) return 0;
    return (double)plan->sums[(output * plan->groups + group) * rows + row] / plan->scale;
}

END_C
