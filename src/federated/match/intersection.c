// Both sides of the private set intersection over links.
//
// Each party blinds its own IDs, and a feature party also shuffles them. The two exchange their
// lists, and blind what they receive again. The feature party returns the holder's list, so only
// the holder has both lists blinded twice. It then says which positions it wants, and in what
// order.
#include "federated/match/intersection.h"

#include <stdlib.h>

#include "base/memory.h"
#include "federated/match/blinding.h"

// What one side holds while it works.
typedef struct {
    const intersection *inputs;
    int links, threads;
    blinding_key key;
    blinded_id *own;
    message *lists; // the blinded IDs that came on each link
    message buffer;
    int32_t *positions; // on the holder, [link][row]: where the row is in that party's list, or -1
    int32_t *listed;    // on a feature party: the row at each position of its list
} matcher;

// The party's own word for its number of rows only limits the message: memory follows the bytes.
static stave_status receive_list(matcher *self, int index) {
    party_link *link = session_link(self->inputs->parties, index);
    const int64_t count = self->inputs->other_rows[index];
    message *list = &self->lists[index];
    TRY(link_receive(link, MESSAGE_BLINDED_IDS, count * BLINDED_ID_BYTES, list));
    message_reader in = message_read(list->bytes, list->size);
    (void)message_get_array(&in, count, BLINDED_ID_BYTES);
    return message_finish(&in, "its blinded IDs");
}

static stave_status reblind_list(matcher *self, int index) {
    return reblind_ids(&self->key, (blinded_id *)self->lists[index].bytes,
                       self->inputs->other_rows[index], self->threads);
}

// ---- A feature party ----

static stave_status answer_holder(matcher *self, matched_rows *matched) {
    party_link *link = session_link(self->inputs->parties, 0);
    const int64_t rows = self->inputs->ids->count;
    TRY(ALLOCATE(self->listed, rows));
    TRY(shuffle_blinded_ids(self->own, rows, self->listed));
    TRY(receive_list(self, 0));
    TRY(link_send_bytes(link, MESSAGE_BLINDED_IDS, self->own, rows * BLINDED_ID_BYTES));
    TRY(reblind_list(self, 0));
    TRY(link_send(link, MESSAGE_REBLINDED_IDS, &self->lists[0]));
    TRY(link_receive(link, MESSAGE_ROW_ORDER, self->inputs->other_rows[0] * ROW_ORDER_ITEM_BYTES,
                     &self->buffer));
    TRY(row_order_parse(self->buffer.bytes, self->buffer.size, rows, &matched->rows,
                        &matched->count));
    for (int64_t i = 0; i < matched->count; i++)
        if (matched->rows[i] >= 0) matched->rows[i] = self->listed[matched->rows[i]];
    return STAVE_OK;
}

// ---- The label holder ----

static stave_status find_positions(matcher *self) {
    const session *parties = self->inputs->parties;
    const int64_t rows = self->inputs->ids->count, bytes = rows * BLINDED_ID_BYTES;
    TRY(ALLOCATE(self->positions, self->links * rows));
    for (int i = 0; i < self->links; i++)
        TRY(link_send_bytes(session_link(parties, i), MESSAGE_BLINDED_IDS, self->own, bytes));
    for (int i = 0; i < self->links; i++) TRY(receive_list(self, i));
    for (int i = 0; i < self->links; i++) {
        TRY(reblind_list(self, i));
        TRY(link_receive_bytes(session_link(parties, i), MESSAGE_REBLINDED_IDS, self->own, bytes));
        TRY(find_blinded_ids((blinded_id *)self->lists[i].bytes, self->inputs->other_rows[i],
                             self->own, rows, self->positions + i * rows));
        message_free(&self->lists[i]);
    }
    return STAVE_OK;
}

// The link to a party that lacks one of the holder's rows, or NULL.
static const party_link *find_lacking(const intersection *inputs, const int32_t *positions,
                                      int64_t row) {
    for (int i = 0; i < session_link_count(inputs->parties); i++)
        if (positions[i * inputs->ids->count + row] < 0) return session_link(inputs->parties, i);
    return NULL;
}

static stave_status refuse_unmatched(const intersection *inputs, const int32_t *positions,
                                     int64_t count) {
    const word_set *ids = inputs->ids;
    int64_t row = 0;
    while (!find_lacking(inputs, positions, row)) row++;
    char place[PLACE_BYTES];
    table_locate_row(inputs->data, row, place, sizeof place);
    return FAIL(STAVE_ERROR_INPUT,
                "%lld of %lld IDs are absent from another party's table, the first being %s at %s, "
                "which %s lacks; --unmatched missing keeps such rows with that party's columns "
                "missing, and --unmatched drop leaves them out",
                (long long)count, (long long)ids->count,
                quote_text(word_set_at(ids, row, NULL)).text, place,
                link_name(find_lacking(inputs, positions, row)));
}

stave_status choose_matched_rows(const intersection *inputs, const int32_t *positions,
                                 matched_rows *matched) {
    const int64_t rows = inputs->ids->count;
    int64_t complete = 0;
    TRY(ALLOCATE(matched->rows, rows));
    for (int64_t row = 0; row < rows; row++) {
        const bool everywhere = !find_lacking(inputs, positions, row);
        complete += everywhere;
        if (everywhere || inputs->unmatched == UNMATCHED_MISSING)
            matched->rows[matched->count++] = row;
    }
    matched->incomplete = matched->count - complete;
    if (complete < rows && inputs->unmatched == UNMATCHED_ERROR)
        return refuse_unmatched(inputs, positions, rows - complete);
    if (complete || !rows || (matched->count && !inputs->data->meta.labels.values)) return STAVE_OK;
    if (!session_has_servers(inputs->parties))
        session_report_failure(inputs->parties, FAILURE_NO_OVERLAP);
    return FAIL(STAVE_ERROR_INPUT,
                "%s: no ID is in every party's table, so the overlap is empty; IDs must be spelt "
                "alike, leading zeros and letter case too",
                inputs->data->meta.origin);
}

static stave_status lead_parties(matcher *self, matched_rows *matched) {
    TRY(find_positions(self));
    TRY(choose_matched_rows(self->inputs, self->positions, matched));
    for (int i = 0; i < self->links; i++) {
        message_reset(&self->buffer);
        row_order_write(&self->buffer, self->positions + i * self->inputs->ids->count,
                        matched->rows, matched->count);
        TRY(link_send(session_link(self->inputs->parties, i), MESSAGE_ROW_ORDER, &self->buffer));
    }
    return STAVE_OK;
}

static stave_status run_intersection(matcher *self, matched_rows *matched) {
    const intersection *inputs = self->inputs;
    TRY(ALLOCATE(self->lists, self->links));
    TRY(ALLOCATE(self->own, inputs->ids->count));
    TRY(blinding_key_create(&self->key));
    TRY(blind_ids(&self->key, inputs->ids, self->threads, self->own));
    return (session_is_holder(inputs->parties) ? lead_parties : answer_holder)(self, matched);
}

stave_status intersect_ids(const intersection *inputs, matched_rows *matched) {
    matcher self = {.inputs = inputs,
                    .links = session_link_count(inputs->parties),
                    .threads = comm_device(inputs->data->ranks)->threads};
    const stave_status status = run_intersection(&self, matched);
    blinding_key_wipe(&self.key);
    for (int i = 0; self.lists && i < self.links; i++) message_free(&self.lists[i]);
    message_free(&self.buffer);
    free(self.lists);
    free(self.own);
    free(self.positions);
    free(self.listed);
    return status;
}
