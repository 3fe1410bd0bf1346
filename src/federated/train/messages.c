// Writing and parsing the messages of training between organisations.
#include "federated/train/messages.h"

#include <string.h>

#include "base/memory.h"
#include "data/table/table.h"

enum { MOST_KEY_BYTES = 4096 };

static message_reader reader_of(const message *in) {
    return message_read(in->bytes, in->size);
}

static void put_bits(message *out, const uint8_t *vector, int64_t bits) {
    message_put_bytes(out, vector, bit_vector_bytes(bits));
}

static const uint8_t *get_bits(message_reader *in, int64_t bits) {
    return message_get_bytes(in, bit_vector_bytes(bits));
}

// ---- Before the first tree ----

void binning_write(message *out, const binning_message *binning, int64_t rows) {
    message_put_i64(out, binning->max_bins);
    message_put_u8(out, binning->weighted != NULL);
    if (binning->weighted) put_bits(out, binning->weighted, rows);
}

stave_status binning_parse(const message *in, int64_t rows, binning_message *binning) {
    message_reader reader = reader_of(in);
    binning->max_bins = message_get_range(&reader, 2, MAX_BINS);
    binning->weighted = message_get_bool(&reader) ? get_bits(&reader, rows) : NULL;
    return message_finish(&reader, "the options for binning");
}

void columns_write(message *out, const columns_message *columns) {
    message_put_i64(out, columns->columns);
    message_put_i64(out, columns->splittable);
}

stave_status columns_parse(const message *in, columns_message *columns) {
    message_reader reader = reader_of(in);
    columns->columns = message_get_range(&reader, 0, MAX_COLUMNS);
    columns->splittable = message_get_range(&reader, 0, columns->columns);
    return message_finish(&reader, "its number of columns");
}

void start_write(message *out, const start_message *start) {
    const int64_t numbers[] = {start->outputs,         start->done_rounds,  start->planned_rounds,
                               start->validation_sets, start->first_column, start->first_splittable,
                               start->splittable,      start->of_tree,      start->of_level,
                               start->of_node,         start->key_bytes};
    message_put_bytes(out, start->tag, PART_TAG_BYTES);
    message_put_u64(out, start->seed);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) message_put_i64(out, numbers[i]);
    message_put_bytes(out, start->key, start->key_bytes);
}

stave_status start_parse(const message *in, const columns_message *own, start_message *start) {
    message_reader reader = reader_of(in);
    const uint8_t *tag = message_get_bytes(&reader, PART_TAG_BYTES);
    if (tag) memcpy(start->tag, tag, PART_TAG_BYTES);
    start->seed = message_get_u64(&reader);
    start->outputs = message_get_range(&reader, 1, MAX_CLASSES);
    start->done_rounds = message_get_range(&reader, 0, INT32_MAX);
    start->planned_rounds = message_get_range(&reader, 0, INT32_MAX);
    start->validation_sets = message_get_range(&reader, 0, INT32_MAX);
    start->first_column = message_get_range(&reader, 0, MAX_COLUMNS - own->columns);
    start->first_splittable = message_get_range(&reader, 0, start->first_column);
    start->splittable =
        message_get_range(&reader, start->first_splittable + own->splittable, MAX_COLUMNS);
    start->of_tree = message_get_range(&reader, 0, start->splittable);
    start->of_level = message_get_range(&reader, 0, start->of_tree);
    start->of_node = message_get_range(&reader, 0, start->of_level);
    start->key_bytes = message_get_range(&reader, 0, MOST_KEY_BYTES);
    start->key = message_get_bytes(&reader, start->key_bytes);
    return message_finish(&reader, "the start of training");
}

// ---- Each tree ----

int sum_bits(const sum_format *format) {
    const int count_bits = format->count > 2 ? format->fields[2].bits : 0;
    return format->fields[0].bits + format->fields[1].bits + count_bits;
}

int sums_a_ciphertext(const sum_format *format, int key_bits) {
    return paillier_plaintext_bits(key_bits) / sum_bits(format);
}

void tree_write(message *out, const tree_message *tree, int64_t rows) {
    message_put_u8(out, tree->shared);
    if (!tree->shared) return;
    message_put_i64(out, tree->format.count);
    for (int i = 0; i < tree->format.count; i++) message_put_i64(out, tree->format.fields[i].bits);
    put_bits(out, tree->sampled, rows);
}

stave_status tree_parse(const message *in, int64_t rows, tree_message *tree) {
    message_reader reader = reader_of(in);
    *tree = (tree_message){.shared = message_get_bool(&reader)};
    if (tree->shared) {
        tree->format.count = (int)message_get_range(&reader, 2, 3);
        for (int i = 0; i < tree->format.count; i++)
            tree->format.fields[i] =
                (paillier_field){(int)message_get_range(&reader, 1, i ? 63 : 64), i == 0};
        tree->sampled = get_bits(&reader, rows);
    }
    return message_finish(&reader, "the start of a tree");
}

// ---- Each level ----

void search_write(message *out, const search_message *search, int64_t parents, int64_t rows) {
    if (!parents) return;
    put_bits(out, search->split, parents);
    put_bits(out, search->left, rows);
}

stave_status search_parse(const message *in, int64_t parents, int64_t rows,
                          search_message *search) {
    message_reader reader = reader_of(in);
    *search = (search_message){.width = !parents};
    if (parents) {
        search->split = get_bits(&reader, parents);
        search->left = get_bits(&reader, rows);
        for (int64_t node = 0; search->split && node < parents; node++)
            search->width += 2 * (int64_t)bit_vector_has(search->split, node);
        message_require(&reader, search->width && search->width <= rows,
                        "a level has no nodes, or more nodes than rows");
    }
    return message_finish(&reader, "the rows' sides");
}

void sums_write_counts(message *out, const sums_message *sums) {
    message_put_i64(out, sums->node_count);
    message_put_i64(out, sums->bins_count);
    for (int64_t node = 0; node < sums->node_count; node++) {
        message_put_u32(out, (uint32_t)sums->nodes[node].numeric);
        message_put_u32(out, (uint32_t)sums->nodes[node].categorical);
    }
    for (int64_t i = 0; i < sums->bins_count; i++) message_put_u32(out, (uint32_t)sums->bins[i]);
}

stave_status sums_parse(const message *in, int64_t nodes_left, const sum_format *format,
                        int key_bits, sums_message *sums) {
    message_reader reader = reader_of(in);
    *sums = (sums_message){0};
    sums->node_count = message_get_range(&reader, 1, min_i64(nodes_left, MOST_MESSAGE_NODES));
    sums->bins_count = message_get_range(&reader, 0, MOST_MESSAGE_SUMS);
    if (!message_require(&reader,
                         8 * sums->node_count + 4 * sums->bins_count <= message_remaining(&reader),
                         "it is cut short"))
        return message_finish(&reader, "the encrypted sums");
    TRY(ALLOCATE(sums->nodes, sums->node_count));
    TRY(ALLOCATE(sums->bins, sums->bins_count));
    int64_t categorical = 0;
    for (node_sums *node = sums->nodes; node < sums->nodes + sums->node_count; node++) {
        sums->total += node->numeric = message_get_u32(&reader);
        categorical += node->categorical = message_get_u32(&reader);
    }
    message_require(&reader, categorical == sums->bins_count, "its counts of columns disagree");
    for (int64_t i = 0; i < sums->bins_count; i++) {
        sums->total += sums->bins[i] = (int32_t)message_get_index(&reader, MAX_CATEGORIES + 2);
        message_require(&reader, sums->bins[i] >= 2, "a categorical column has no categories");
    }
    message_require(&reader, sums->total <= MOST_MESSAGE_SUMS, "it has too many sums");
    sums->ciphertext_count = divide_up(sums->total, sums_a_ciphertext(format, key_bits));
    sums->ciphertexts =
        message_get_array(&reader, sums->ciphertext_count, paillier_wire_bytes(key_bits));
    return message_finish(&reader, "the encrypted sums");
}

void winner_write(message *out, const named_candidate *winner) {
    message_put_u32(out, (uint32_t)winner->node);
    message_put_u32(out, (uint32_t)winner->position);
    message_put_u8(out, winner->missing_left);
    message_put_u32(out, (uint32_t)winner->set_bytes);
    message_put_bytes(out, winner->set, winner->set_bytes);
}

stave_status winners_parse(const message *in, int64_t width, const int64_t *node_start,
                           named_candidate **winners, int64_t *count) {
    message_reader reader = reader_of(in);
    int64_t capacity = 0;
    *winners = NULL;
    for (*count = 0; !reader.fault && (!*count || message_remaining(&reader)); ++*count) {
        TRY(RESERVE(*winners, capacity, *count + 1));
        named_candidate *winner = &(*winners)[*count];
        winner->node = (int32_t)message_get_index(&reader, width);
        if (!message_require(&reader, !*count || winner->node >= winner[-1].node,
                             "its nodes are out of order"))
            break;
        const int64_t sums = node_start[winner->node + 1] - node_start[winner->node];
        winner->position = (int32_t)message_get_index(&reader, sums);
        winner->missing_left = message_get_bool(&reader);
        winner->set_bytes =
            (int32_t)message_get_index(&reader, bit_vector_bytes(MAX_CATEGORIES) + 1);
        winner->set = message_get_bytes(&reader, winner->set_bytes);
    }
    return message_finish(&reader, "the winning candidates");
}

void splits_write(message *out, const split_answer_item *answers, int64_t count,
                  const uint8_t *left, int64_t rows) {
    for (int64_t i = 0; i < count; i++) {
        message_put_u32(out, (uint32_t)answers[i].choice);
        message_put_u32(out, (uint32_t)answers[i].number);
    }
    put_bits(out, left, rows);
}

stave_status splits_parse(const message *in, const int32_t *ties, int64_t count, int64_t rows,
                          split_answer_item *answers, const uint8_t **left) {
    message_reader reader = reader_of(in);
    for (int64_t i = 0; i < count; i++) {
        answers[i].choice = (int32_t)message_get_index(&reader, ties[i]);
        answers[i].number = (int32_t)message_get_index(&reader, INT32_MAX);
    }
    *left = get_bits(&reader, rows);
    return message_finish(&reader, "its splits");
}

// ---- Validation, and the end ----

void validate_write(message *out, int64_t set, const uint32_t *splits, int64_t rows) {
    message_put_u32(out, (uint32_t)set);
    for (int64_t row = 0; row < rows; row++) message_put_u32(out, splits[row]);
}

stave_status validate_parse(const message *in, const int64_t *set_rows, int64_t sets,
                            int64_t splits, int64_t *set, uint32_t **reached) {
    message_reader reader = reader_of(in);
    *reached = NULL;
    *set = message_get_index(&reader, sets);
    if (!reader.fault) TRY(ALLOCATE(*reached, set_rows[*set]));
    for (int64_t row = 0; !reader.fault && row < set_rows[*set]; row++) {
        const uint32_t split = (*reached)[row] = message_get_u32(&reader);
        message_require(&reader, split == NO_SPLIT || split < splits, "a split does not exist");
    }
    return message_finish(&reader, "the validation rows");
}

stave_status finish_parse(const message *in, int64_t done_rounds, int64_t *rounds) {
    message_reader reader = reader_of(in);
    *rounds = message_get_range(&reader, 0, done_rounds);
    return message_finish(&reader, "the end of training");
}
