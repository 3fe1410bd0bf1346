// Adding encrypted gradients into histograms. The host lists each bin's rows, and the device adds.
#include "federated/train/histograms.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { MOST_LISTED = 1 << 25 }; // rows in the lists of one call, unless one column has more

// Some consecutive columns of consecutive slots. Item i is column i % count of slot i / count.
typedef struct {
    encrypted_histograms *out;
    const histogram_layout *layout;
    const sampled_rows *rows;
    const int32_t *node_in_slot;
    int64_t first_item;
    int64_t *item_start; // where each item's rows start in `listed`
    int64_t *bin_start;  // the same for each of their bins
    int32_t *listed;
} listing;

// The index of an item's first bin among all slots' bins.
static int64_t first_bin(const histogram_layout *layout, int64_t item) {
    return item / layout->count * histogram_bins(layout) + layout->start[item % layout->count];
}

static int64_t item_rows(const listing *list, int64_t item, const int32_t **members) {
    const int64_t *start = list->rows->node_start + list->node_in_slot[item / list->layout->count];
    *members = list->rows->by_node + start[0];
    return start[1] - start[0];
}

// A counting sort of a node's rows by their bins in one column.
static void list_items(void *context, loop_range range) {
    const listing *list = context;
    const histogram_layout *layout = list->layout;
    const int32_t *table_row = list->rows->row, *members;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t item = list->first_item + i, rows = item_rows(list, item, &members);
        const int64_t first = first_bin(layout, item), bins = first_bin(layout, item + 1) - first;
        const uint16_t *cells = host_bins_column(layout->bins, layout->local[item % layout->count]);
        int32_t *counts = list->out->counts + first;
        int64_t *next = list->bin_start + (first - first_bin(layout, list->first_item));
        for (int64_t m = 0; m < rows; m++) counts[cells[table_row[members[m]]]]++;
        for (int64_t bin = 0, end = list->item_start[i]; bin < bins; bin++)
            next[bin] = end += counts[bin];
        for (int64_t m = 0; m < rows; m++)
            list->listed[--next[cells[table_row[members[m]]]]] = members[m];
    }
}

// Sums the bins of as many items as fit one list, and moves `first_item` past them.
static stave_status sum_some_items(listing *list, int64_t items_in_all) {
    const int32_t *members;
    int64_t items = 0;
    for (list->item_start[0] = 0;
         list->first_item + items < items_in_all && list->item_start[items] < MOST_LISTED; items++)
        list->item_start[items + 1] =
            list->item_start[items] + item_rows(list, list->first_item + items, &members);
    const int64_t first = first_bin(list->layout, list->first_item);
    const int64_t bins = first_bin(list->layout, list->first_item + items) - first;
    TRY(ALLOCATE(list->listed, list->item_start[items]));
    parallel_for(comm_device(list->layout->data->ranks)->threads, items, 1, list_items, list);
    list->bin_start[bins] = list->item_start[items];
    const stave_status status = paillier_sum(paillier_slice(list->out->sums, first, bins),
                                             list->rows->gradients, list->bin_start, list->listed);
    free(list->listed);
    list->first_item += items;
    return status;
}

// `starts` has room for one more than all the slots' bins.
static stave_status accumulate(encrypted_histograms *out, const histogram_layout *layout,
                               int64_t slots, int64_t *starts) {
    int64_t runs = 0;
    for (int64_t item = 0; item < slots * layout->count; item++) {
        const int64_t first = first_bin(layout, item);
        const bool categorical =
            shard_column_is_categorical(layout->data, layout->local[item % layout->count]);
        const int64_t end = categorical ? first_bin(layout, item + 1) : first + 2;
        for (int64_t bin = first; bin < end; bin++) starts[runs++] = bin;
    }
    starts[runs] = slots * histogram_bins(layout);
    return paillier_running_sums(paillier_slice(out->sums, 0, starts[runs]), starts, runs);
}

// Fills the first `slots` slots from their nodes' rows.
static stave_status build_slots(encrypted_histograms *out, const histogram_layout *layout,
                                const sampled_rows *rows, const int32_t *node_in_slot,
                                int64_t slots) {
    const int64_t items = slots * layout->count;
    if (!items) return STAVE_OK;
    listing list = {.out = out, .layout = layout, .rows = rows, .node_in_slot = node_in_slot};
    stave_status status = ALLOCATE(list.item_start, items + 1);
    if (!status) status = ALLOCATE(list.bin_start, slots * histogram_bins(layout) + 1);
    while (!status && list.first_item < items) status = sum_some_items(&list, items);
    if (!status) status = accumulate(out, layout, slots, list.bin_start);
    free(list.item_start);
    free(list.bin_start);
    return status;
}

static stave_status allocate(encrypted_histograms *out, const histogram_layout *layout,
                             paillier_key *key, int64_t first_node, int64_t nodes) {
    *out = (encrypted_histograms){.first_node = first_node, .nodes = nodes};
    TRY(ALLOCATE(out->slot, nodes));
    TRY(ALLOCATE(out->counts, nodes * histogram_bins(layout)));
    return paillier_allocate(key, out, nodes * histogram_bins(layout), &out->sums);
}

stave_status histograms_build(encrypted_histograms *out, const histogram_layout *layout,
                              const sampled_rows *rows, int64_t first_node, int64_t nodes) {
    TRY(allocate(out, layout, rows->gradients.key, first_node, nodes));
    int32_t *node_in_slot;
    TRY(ALLOCATE(node_in_slot, nodes));
    for (int32_t slot = 0; slot < nodes; slot++) {
        out->slot[slot] = slot;
        node_in_slot[slot] = (int32_t)first_node + slot;
    }
    const stave_status status = build_slots(out, layout, rows, node_in_slot, nodes);
    free(node_in_slot);
    return status;
}

// Fills the slots from `pairs` on. Each is its parent's minus the slot that is `pairs` before it.
static stave_status subtract_slots(encrypted_histograms *out, int64_t bins, int64_t pairs,
                                   const encrypted_histograms *above, const int32_t *parent) {
    const int64_t count = pairs * bins;
    int32_t *from;
    TRY(ALLOCATE(from, count));
    for (int64_t i = 0; i < count; i++) {
        from[i] = (int32_t)(above->slot[parent[i / bins]] * bins + i % bins);
        out->counts[count + i] = above->counts[from[i]] - out->counts[i];
    }
    const stave_status status =
        paillier_subtract(paillier_slice(out->sums, count, count), above->sums, from,
                          paillier_slice(out->sums, 0, count), NULL);
    free(from);
    return status;
}

stave_status histograms_subtract(encrypted_histograms *out, const histogram_layout *layout,
                                 const sampled_rows *rows, int64_t width,
                                 const encrypted_histograms *above, const int32_t *parent) {
    const int32_t pairs = (int32_t)(width / 2);
    TRY(allocate(out, layout, rows->gradients.key, 0, width));
    int32_t *smaller;
    TRY(ALLOCATE(smaller, pairs));
    for (int32_t pair = 0; pair < pairs; pair++) {
        const int64_t *start = rows->node_start + 2 * (int64_t)pair;
        smaller[pair] = 2 * pair + (start[2] - start[1] < start[1] - start[0]);
        out->slot[smaller[pair]] = pair;
        out->slot[smaller[pair] ^ 1] = pairs + pair;
    }
    const stave_status status = build_slots(out, layout, rows, smaller, pairs);
    free(smaller);
    if (status || !layout->count) return status;
    return subtract_slots(out, histogram_bins(layout), pairs, above, parent);
}

void histograms_free(encrypted_histograms *histograms, device *dev) {
    device_release(dev, histograms);
    free(histograms->slot);
    free(histograms->counts);
    *histograms = (encrypted_histograms){0};
}
