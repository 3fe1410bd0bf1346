// Describing whose part a model is, and how its splits are divided between the parties.
#include "model/part/describe.h"

#include "model/part/part.h"

static long long count_splits(const forest *model, int party) {
    long long splits = 0;
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++)
        splits += model->nodes[i].column >= 0 && part_split_owner(model, &model->nodes[i]) == party;
    return splits;
}

static long long count_columns(const forest *model, int party) {
    return party ? model->part.party_columns[party - 1] : model->columns;
}

void part_print(FILE *out, const forest *model) {
    const bool holder = model->part.kind == PART_HOLDER;
    (void)fprintf(out, "part       %s\ntraining   %s\n",
                  holder ? "the label holder's"
                         : "a feature party's, which has no objective, leaves, gains or covers",
                  part_format_tag(model).text);
    for (int party = 0; holder && party <= model->part.feature_parties; party++)
        (void)fprintf(out, "party %-4d %lld columns, %lld splits%s\n", party,
                      count_columns(model, party), count_splits(model, party),
                      party ? "" : ", the label holder");
}

json_t *part_to_json(const forest *model) {
    const bool holder = model->part.kind == PART_HOLDER;
    json_t *parties = json_array();
    int failed = 0;
    for (int party = 0; holder && party <= model->part.feature_parties; party++)
        failed |= json_array_append_new(parties,
                                        json_pack("{sI sI}", "columns", count_columns(model, party),
                                                  "splits", count_splits(model, party)));
    json_t *part = json_pack("{sb ss so}", "holder", holder, "training",
                             part_format_tag(model).text, "parties", parties);
    if (!failed) return part;
    json_decref(part);
    return NULL;
}
