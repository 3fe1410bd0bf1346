// The messages of training between organisations: what each holds, and how it is written and read.
// docs/protocol.md gives their order and their layouts.
//
// A parser is a function of the bytes and of what both sides already agree on. It checks every
// length and index, and what it returns may point into the bytes.
#pragma once

#include "federated/link/message.h"
#include "federated/paillier/paillier.h"
#include "model/forest.h"

BEGIN_C

enum {
    GRADIENT_MESSAGE_ROWS = 1 << 15, // the most ciphertexts in one MESSAGE_GRADIENTS
    MOST_MESSAGE_SUMS = 1 << 24,     // the most sums in one MESSAGE_SUMS, and so for one node
    MOST_MESSAGE_NODES = 1 << 20,
};
#define MOST_MESSAGE_BYTES ((int64_t)3 << 29)
#define NO_SPLIT UINT32_MAX

// ---- Bit vectors: bit i is in byte i / 8, and the lowest bit comes first ----

static inline int64_t bit_vector_bytes(int64_t bits) {
    return divide_up(bits, 8);
}

static inline bool bit_vector_has(const uint8_t *vector, int64_t index) {
    return vector[index / 8] >> index % 8 & 1;
}

static inline void bit_vector_set(uint8_t *vector, int64_t index) {
    vector[index / 8] |= (uint8_t)(1 << index % 8);
}

// ---- Before the first tree ----

// MESSAGE_BINNING, from the holder.
typedef struct {
    int64_t max_bins;
    const uint8_t *weighted; // a bit for each row whose weight is above zero; NULL if all are
} binning_message;

void binning_write(message *out, const binning_message *binning, int64_t rows);
stave_status binning_parse(const message *in, int64_t rows, binning_message *binning);

// MESSAGE_COLUMNS, from a feature party.
typedef struct {
    int64_t columns, splittable; // all its features, and those of them that are not constant
} columns_message;

void columns_write(message *out, const columns_message *columns);
stave_status columns_parse(const message *in, columns_message *columns);

// MESSAGE_START, from the holder.
typedef struct {
    uint8_t tag[PART_TAG_BYTES];
    int64_t outputs, done_rounds, planned_rounds, validation_sets;
    int64_t first_column;     // the receiver's, among all parties' columns
    int64_t first_splittable; // the same among the columns that can be split
    // For column sampling: all parties' splittable columns, and how many of them a tree, a level
    // and a node may use.
    int64_t splittable, of_tree, of_level, of_node;
    uint64_t seed;
    const uint8_t *key;
    int64_t key_bytes;
} start_message;

void start_write(message *out, const start_message *start);
stave_status start_parse(const message *in, const columns_message *own, start_message *start);

// ---- Each tree ----

// How a plaintext holds the sums of some rows: gradient, hessian and, if it is needed, their count.
typedef struct {
    paillier_field fields[3];
    int count;
} sum_format;

static inline paillier_layout sum_layout(const sum_format *format) {
    return (paillier_layout){format->fields, format->count};
}

int sum_bits(const sum_format *format);
// How many sums are packed into one ciphertext.
int sums_a_ciphertext(const sum_format *format, int key_bits);

// MESSAGE_TREE, from the holder.
typedef struct {
    bool shared; // if not, the holder grows this tree from its own columns, and the rest is unset
    sum_format format;
    const uint8_t *sampled; // a bit for each row that the tree learns from
} tree_message;

void tree_write(message *out, const tree_message *tree, int64_t rows);
stave_status tree_parse(const message *in, int64_t rows, tree_message *tree);

// ---- Each level. Its nodes are numbered from 0, and a right child follows its left sibling. ----

// MESSAGE_SEARCH, from the holder, says what became of the level above. The root's is empty.
typedef struct {
    const uint8_t *split; // a bit for each node of that level that was split
    const uint8_t *left;  // a bit for each row that went to a left child
    int64_t width;        // the nodes of the new level
} search_message;

void search_write(message *out, const search_message *search, int64_t parents, int64_t rows);
stave_status search_parse(const message *in, int64_t parents, int64_t rows, search_message *search);

// MESSAGE_SUMS, from a feature party, has the encrypted sums of the next few nodes of the level. A
// node's sums are the left sides of its numeric candidates, shuffled, and then for each categorical
// column the missing bin and each category.
typedef struct {
    int64_t numeric;     // candidates
    int64_t categorical; // columns
} node_sums;

typedef struct {
    node_sums *nodes;
    int64_t node_count;
    int32_t *bins; // of each categorical column of each node, counting the missing bin
    int64_t bins_count;
    int64_t total; // of all the sums
    const uint8_t *ciphertexts;
    int64_t ciphertext_count;
} sums_message;

// Writes all but the ciphertexts, which the caller appends.
void sums_write_counts(message *out, const sums_message *sums);
// The caller frees `nodes` and `bins`, after a failure too.
stave_status sums_parse(const message *in, int64_t nodes_left, const sum_format *format,
                        int key_bits, sums_message *sums);

// MESSAGE_WINNERS, from the holder, names the receiver's best candidates at the nodes that it won.
// Several that tie at one node are adjacent.
typedef struct {
    int32_t node;
    int32_t position; // among the node's sums; for a categorical column, that of its missing bin
    bool
        missing_left; // for a numeric candidate, this applies only if no row of the node is missing
    int32_t set_bytes;
    const uint8_t *set; // a bit for each category that goes left
} named_candidate;

void winner_write(message *out, const named_candidate *winner);
// `node_start` has width + 1 entries, and says where each node's sums start in the level's. The
// caller frees `*winners`, after a failure too.
stave_status winners_parse(const message *in, int64_t width, const int64_t *node_start,
                           named_candidate **winners, int64_t *count);

// MESSAGE_SPLITS, from a feature party, answers that with one of these for each node, and then a
// bit for each row that goes left.
typedef struct {
    int32_t choice; // which of the node's tied candidates, from 0
    int32_t number; // of the split in the party's part of the tree
} split_answer_item;

void splits_write(message *out, const split_answer_item *answers, int64_t count,
                  const uint8_t *left, int64_t rows);
// `ties` has the number of candidates that were named for each of the `count` nodes.
stave_status splits_parse(const message *in, const int32_t *ties, int64_t count, int64_t rows,
                          split_answer_item *answers, const uint8_t **left);

// ---- Validation ----

// MESSAGE_VALIDATE, from the holder, has a set's number, and for each of its rows the split of the
// latest tree that the row has reached, or NO_SPLIT. The answer is MESSAGE_SIDES, which has a bit
// for each row that goes left.
void validate_write(message *out, int64_t set, const uint32_t *splits, int64_t rows);
// `set_rows` has the rows of each of the `sets`. The caller frees `*reached`, after a failure too.
stave_status validate_parse(const message *in, const int64_t *set_rows, int64_t sets,
                            int64_t splits, int64_t *set, uint32_t **reached);

// MESSAGE_FINISH, from the holder, has the number of rounds that the model keeps.
stave_status finish_parse(const message *in, int64_t done_rounds, int64_t *rounds);

END_C
