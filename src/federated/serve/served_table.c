// Loading a server's table, and blinding its IDs once for all connections.
#include "federated/serve/served_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/select_rows.h"
#include "federated/serve/messages.h"

static stave_status blind_and_list(served_table *served, const word_set *ids, blinded_id *blinded) {
    TRY(blinding_key_create(&served->key));
    TRY(blind_ids(&served->key, ids, served->threads, blinded));
    TRY(ALLOCATE(served->listed_rows, ids->count));
    TRY(shuffle_blinded_ids(blinded, ids->count, served->listed_rows));
    TRY(ALLOCATE(served->listed_ids, ids->count * LISTED_ID_BYTES));
    for (int64_t i = 0; i < ids->count; i++)
        memcpy(served->listed_ids + i * LISTED_ID_BYTES, &blinded[i], LISTED_ID_BYTES);
    return STAVE_OK;
}

static stave_status list_ids(served_table *served, const table *data) {
    word_set ids = {0};
    blinded_id *blinded;
    TRY(ALLOCATE(blinded, data->rows));
    stave_status status = table_index_ids(data, &ids);
    if (!status) status = blind_and_list(served, &ids, blinded);
    word_set_clear(&ids);
    free(blinded);
    return status;
}

stave_status served_table_load(served_table *served, const forest *part, table *data) {
    served->part = part;
    served->threads = comm_device(data->ranks)->threads;
    TRY(part_rows_read(&served->values, part, data, false));
    return comm_agree(data->ranks, comm_rank(data->ranks) ? STAVE_OK : list_ids(served, data));
}

void served_table_free(served_table *served) {
    part_rows_free(&served->values);
    blinding_key_wipe(&served->key);
    free(served->listed_ids);
    free(served->listed_rows);
}
