// Listing each party's share of a model's splits, as text or JSON.
#include "federated/inspect.h"

#include <stdlib.h>

#include "base/memory.h"

// Counts each party's splits, and then all splits. The caller frees `*splits`.
static stave_status count_splits(const forest *model, int64_t **splits) {
    const party_map *map = &model->parties;
    TRY(ALLOCATE(*splits, map->count + 1));
    for (int64_t i = 0; map->count && i < model->tree_start[model->trees]; i++) {
        if (model->nodes[i].column < 0) continue;
        (*splits)[party_of_column(map, model->nodes[i].column)]++;
        (*splits)[map->count]++;
    }
    return STAVE_OK;
}

static stave_status print_parties(FILE *out, const forest *model) {
    const party_map *map = &model->parties;
    int64_t *splits;
    TRY(count_splits(model, &splits));
    const double total = (double)max_i64(splits[map->count], 1);
    for (int party = 0; party < map->count; party++)
        (void)fprintf(out, "party %-4d %lld splits, %s%%%s%s\n", party, (long long)splits[party],
                      short_number(round(1e3 * (double)splits[party] / total) / 10).text,
                      party == map->holder ? ", the label holder" : "",
                      party == map->rank ? ", this part" : "");
    free(splits);
    return STAVE_OK;
}

static json_t *parties_as_json(const forest *model) {
    const party_map *map = &model->parties;
    int64_t *splits;
    if (count_splits(model, &splits)) return NULL;
    const double total = (double)max_i64(splits[map->count], 1);
    json_t *list = json_array();
    int failed = 0;
    for (int party = 0; party < map->count; party++)
        failed |= json_array_append_new(
            list, json_pack("{sI sf sb sb}", "splits", (json_int_t)splits[party], "share",
                            (double)splits[party] / total, "holder", party == map->holder,
                            "this_part", party == map->rank));
    free(splits);
    if (!failed) return list;
    json_decref(list);
    return NULL;
}

const summary_section party_summary = {print_parties, "parties", parties_as_json};
