// Finds the label holder's IDs in the servers' lists, without showing them.
//
// A server lists its IDs blinded by its key. The holder blinds its own with a new key, has the
// server blind them again, and then removes its own key. What is left can be looked up in the list
// as it is, so the work follows the holder's rows, and not the server's.
#include "federated/serve/lookup.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/table/join/select_rows.h"
#include "federated/serve/messages.h"

typedef struct {
    session *servers;
    int links, threads;
    word_set ids;
    blinding_key key, inverse;
    blinded_id *blinded, *reply;
    int32_t *positions; // [link][row]
} id_lookup;

stave_status end_links_on_failure(const session *servers, stave_status status) {
    for (int i = 0; status && i < session_link_count(servers); i++)
        link_cancel(session_link(servers, i));
    return status;
}

// A list is fetched once, and kept for as long as its link.
static stave_status fetch_lists(const id_lookup *self) {
    for (int i = 0; i < self->links; i++) {
        party_link *link = session_link(self->servers, i);
        message *list = session_id_list(self->servers, i);
        if (list->size) continue;
        TRY(link_send(link, MESSAGE_ASK_FOR_IDS, NULL));
        TRY(link_receive(link, MESSAGE_ID_LIST, MAX_ROWS * LISTED_ID_BYTES, list));
        TRY(id_list_parse(list->bytes, list->size));
    }
    return STAVE_OK;
}

static int64_t batch_size(const id_lookup *self, int64_t first) {
    return clamp_i64(self->ids.count - first, 0, MAX_LOOKUP_IDS);
}

static stave_status send_batch(const id_lookup *self, int link, int64_t first) {
    if (!batch_size(self, first)) return STAVE_OK;
    return link_send_bytes(session_link(self->servers, link), MESSAGE_LOOKUP, self->blinded + first,
                           batch_size(self, first) * BLINDED_ID_BYTES);
}

// The server gets the next batch before this one is unblinded, so that both ends work at once.
static stave_status receive_batch(id_lookup *self, int link, int64_t first) {
    const int64_t count = batch_size(self, first);
    const message *list = session_id_list(self->servers, link);
    TRY(link_receive_bytes(session_link(self->servers, link), MESSAGE_LOOKUP_REPLY, self->reply,
                           count * BLINDED_ID_BYTES));
    TRY(send_batch(self, link, first + count));
    TRY(reblind_ids(&self->inverse, self->reply, count, self->threads));
    for (int64_t i = 0; i < count; i++)
        self->positions[link * self->ids.count + first + i] =
            id_list_find(list->bytes, list->size, &self->reply[i]);
    return STAVE_OK;
}

static stave_status ask_servers(id_lookup *self) {
    TRY(fetch_lists(self));
    for (int link = 0; link < self->links; link++) TRY(send_batch(self, link, 0));
    for (int64_t first = 0; first < self->ids.count; first += MAX_LOOKUP_IDS)
        for (int link = 0; link < self->links; link++) TRY(receive_batch(self, link, first));
    return STAVE_OK;
}

static stave_status find_rows(id_lookup *self, table *data, int unmatched, matched_rows *matched) {
    const int64_t rows = data->rows;
    TRY(table_index_ids(data, &self->ids));
    TRY(ALLOCATE(self->blinded, rows));
    TRY(ALLOCATE(self->reply, batch_size(self, 0)));
    TRY(ALLOCATE(self->positions, self->links * rows));
    TRY(blinding_key_create(&self->key));
    blinding_key_invert(&self->key, &self->inverse);
    TRY(blind_ids(&self->key, &self->ids, self->threads, self->blinded));
    TRY(end_links_on_failure(self->servers, ask_servers(self)));
    const intersection inputs = {self->servers, data, &self->ids, .unmatched = unmatched};
    TRY(choose_matched_rows(&inputs, self->positions, matched));
    TRY(ALLOCATE(data->server_positions, self->links * matched->count));
    for (int64_t link = 0; link < self->links; link++)
        for (int64_t i = 0; i < matched->count; i++)
            data->server_positions[link * matched->count + i] =
                self->positions[link * rows + matched->rows[i]];
    return STAVE_OK;
}

stave_status look_up_rows(session *servers, table *data, int unmatched, matched_rows *matched) {
    id_lookup self = {.servers = servers,
                      .links = session_link_count(servers),
                      .threads = comm_device(data->ranks)->threads};
    const stave_status status = find_rows(&self, data, unmatched, matched);
    blinding_key_wipe(&self.key);
    blinding_key_wipe(&self.inverse);
    word_set_clear(&self.ids);
    free(self.blinded);
    free(self.reply);
    free(self.positions);
    return status;
}
