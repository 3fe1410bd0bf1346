// Takes rows down the label holder's trees, and asks the servers about their splits at each level.
#include "federated/serve/walk.h"

#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "federated/serve/lookup.h"
#include "federated/serve/messages.h"

// The exchange with one feature party.
typedef struct {
    party_link *link;
    message buffer;
    int64_t bits, bits_used; // of its answer at this level
} party_state;

typedef struct {
    const served_walk *walk;
    int64_t first, rows;
    int32_t *nodes;
    int count;            // of feature parties
    party_state *parties; // by party number; item 0, the holder's, lends its buffer to requests
} batch_walk;

// Each server's reply says which party it is, so the links may be in any order.
static stave_status send_requests(batch_walk *self) {
    const served_walk *walk = self->walk;
    message *buffer = &self->parties[0].buffer;
    for (int i = 0; i < self->count; i++) {
        request_write(buffer, walk->model, walk->positions + i * walk->values->rows + self->first,
                      self->rows);
        TRY(link_send(session_link(walk->servers, i), MESSAGE_REQUEST, buffer));
    }
    for (int i = 0; i < self->count; i++) {
        party_link *link = session_link(walk->servers, i);
        int party;
        TRY(link_receive(link, MESSAGE_ACCEPTANCE, ACCEPTANCE_BYTES, buffer));
        TRY(acceptance_parse(buffer->bytes, buffer->size, walk->model, &party));
        if (self->parties[party].link)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s and %s serve the same part of the model; each feature party must "
                        "serve its own",
                        link_name(self->parties[party].link), link_name(link));
        self->parties[party].link = link;
    }
    return STAVE_OK;
}

// A party that owns none of the splits that the rows have reached is not asked.
static stave_status ask_parties(batch_walk *self, int64_t depth) {
    for (int number = 1; number <= self->count; number++) {
        party_state *party = &self->parties[number];
        party->bits_used = 0;
        party->bits = question_write(&party->buffer, self->walk->model, number, depth, self->nodes,
                                     self->rows);
        if (party->bits || party->buffer.failed)
            TRY(link_send(party->link, MESSAGE_QUESTION, &party->buffer));
    }
    for (party_state *party = self->parties + 1; party <= self->parties + self->count; party++) {
        if (!party->bits) continue;
        TRY(link_receive(party->link, MESSAGE_ANSWER, divide_up(party->bits, 8), &party->buffer));
        TRY(answer_parse(party->buffer.bytes, party->buffer.size, party->bits));
    }
    return STAVE_OK;
}

// Moves each row to a child in every tree. Returns whether any has yet to reach a leaf.
static bool step_down(batch_walk *self) {
    const forest *model = self->walk->model;
    bool unfinished = false;
    for (int64_t t = 0; t < model->trees; t++) {
        const forest_node *tree = model->nodes + model->tree_start[t];
        int32_t *nodes = self->nodes + t * self->rows;
        for (int64_t r = 0; r < self->rows; r++) {
            const forest_node *node = &tree[nodes[r]];
            if (node->column < 0) continue;
            party_state *owner = &self->parties[part_split_owner(model, node)];
            const bool left = owner == self->parties
                                  ? part_goes_left(model, node, self->walk->values, self->first + r)
                                  : answer_goes_left(owner->buffer.bytes, owner->bits_used++);
            nodes[r] = node->left + !left;
            unfinished |= tree[nodes[r]].column >= 0;
        }
    }
    return unfinished;
}

static stave_status walk_levels(batch_walk *self) {
    TRY(send_requests(self));
    for (int64_t depth = 0;; depth++) {
        TRY(ask_parties(self, depth));
        if (!step_down(self)) return STAVE_OK;
    }
}

stave_status walk_with_servers(const served_walk *walk, int64_t first, int64_t rows,
                               int32_t *nodes) {
    TRY(interrupt_check());
    memset(nodes, 0, (size_t)(walk->model->trees * rows) * sizeof *nodes);
    batch_walk self = {walk, first, rows, nodes, .count = walk->model->part.feature_parties};
    TRY(ALLOCATE(self.parties, self.count + 1));
    const stave_status status = end_links_on_failure(walk->servers, walk_levels(&self));
    for (int party = 0; party <= self.count; party++) message_free(&self.parties[party].buffer);
    free(self.parties);
    return status;
}
