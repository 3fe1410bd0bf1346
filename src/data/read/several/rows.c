// The first pass over several files: matches their rows with the first file's, and takes the
// labels, weights, queries and margins from whichever file has them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/read/several/several.h"
#include "data/table/join/id_index.h"

typedef struct {
    several_reader *reader;
    row_metadata *of_part;
    word_set first_ids; // the first file's, once another file's differ from them
    bool labelled;
} file_join;

// ---- Reading each file ----

// Gives a part the columns of a role that has several, if it has the first of them.
static stave_status give_columns(const table_reader *reader, const table_part *part,
                                 const char *option, const int64_t *fields, int64_t count,
                                 int64_t **own, int64_t *own_count) {
    if (!count || *own_count || reader_part_of(reader, fields[0]) != part) return STAVE_OK;
    TRY(ALLOCATE(*own, count));
    for (int64_t k = 0; k < count; k++) {
        if (reader_part_of(reader, fields[k]) != part)
            return FAIL(
                STAVE_ERROR_USAGE,
                "--%s: %s has only some of these columns; all the %s columns must be in one "
                "file",
                option, part->reader->path, option);
        (*own)[(*own_count)++] = part->fields[fields[k] - part->first];
    }
    return STAVE_OK;
}

// A part's own field for one of the reader's. Another part's field counts if it has the role's
// name, and this part has a copy of it.
static int64_t field_in(const table_reader *reader, const table_part *part, int role,
                        int64_t field) {
    if (field == NO_FIELD) return NO_FIELD;
    const table_part *owner = reader_part_of(reader, field);
    const int64_t own = owner->fields[field - owner->first];
    return owner == part ? own : own == owner->roles[role] ? part->roles[role] : NO_FIELD;
}

static stave_status read_part(const table_reader *reader, table_part *part,
                              const int64_t roles[ROLES], row_metadata *metadata) {
    int64_t own[ROLES];
    for (int role = 0; role < ROLES; role++)
        own[role] = role == ROLE_ID ? part->roles[role] : field_in(reader, part, role, roles[role]);
    free(part->reader->order);
    part->reader->order = NULL;
    const field_use *all = &reader->use;
    field_use *use = &part->reader->use;
    TRY(give_columns(reader, part, "margin", all->margin_fields, all->margin_count,
                     &use->margin_fields, &use->margin_count));
    TRY(give_columns(reader, part, "label", all->label_fields, all->label_count, &use->label_fields,
                     &use->label_count));
    TRY(part->reader->ops->first_pass(part->reader, own, metadata));
    part->rows = metadata->rows;
    return STAVE_OK;
}

// ---- Matching rows ----

static stave_status index_ids(const table_part *part, const row_metadata *metadata, word_set *ids) {
    const char *id = metadata->ids.bytes;
    for (int64_t row = 0; row < part->rows; row++, id += strlen(id) + 1)
        TRY(join_add_id(part->reader, id, ids));
    return STAVE_OK;
}

static stave_status find_order(file_join *join, int64_t k, word_set *ids) {
    const table_part *first = join->reader->base.parts, *part = first + k;
    const text_pool *theirs = &join->of_part[0].ids, *own = &join->of_part[k].ids;
    if (own->size == theirs->size && join->of_part[k].families == join->of_part[0].families &&
        (!own->size || memcmp(own->bytes, theirs->bytes, (size_t)own->size) == 0))
        return STAVE_OK;
    if (!join->first_ids.count) TRY(index_ids(first, &join->of_part[0], &join->first_ids));
    TRY(index_ids(part, &join->of_part[k], ids));
    TRY(ALLOCATE(part->reader->order, first->rows));
    for (int64_t row = 0, length; row < first->rows; row++) {
        const char *id = word_set_at(&join->first_ids, row, &length);
        part->reader->order[row] = word_set_find(ids, id, length);
    }
    return STAVE_OK;
}

// Collective. Gives a part its row for each of the first file's, unless their IDs are the same.
static stave_status match_by_id(file_join *join, int64_t k) {
    const table_reader *reader = &join->reader->base;
    table_reader *own = reader->parts[k].reader;
    word_set ids = {0};
    const stave_status status = reader_is_root(reader) ? find_order(join, k, &ids) : STAVE_OK;
    word_set_clear(&ids);
    free(join->of_part[k].ids.bytes);
    join->of_part[k].ids = (text_pool){0};
    TRY(several_agree(reader, status));
    if (!reader->shared) return STAVE_OK;
    bool reordered = own->order != NULL;
    TRY(comm_broadcast(reader->ranks, &reordered, sizeof reordered, 0));
    if (!reordered) return STAVE_OK;
    const int64_t rows = reader->parts[0].rows;
    TRY(comm_agree(reader->ranks, own->order ? STAVE_OK : ALLOCATE(own->order, rows)));
    return comm_broadcast(reader->ranks, own->order, rows * (int64_t)sizeof *own->order, 0);
}

static stave_status match_by_position(const table_part *first, const table_part *part) {
    if (part->rows == first->rows) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s has %" PRId64 " rows and %s has %" PRId64 ", but several files must hold "
                "different columns of the same rows; to join them by a column of IDs, name it "
                "with --id",
                first->reader->path, first->rows, part->reader->path, part->rows);
}

// On the root. Refuses or warns of the rows that a part and the first file do not have in common.
static stave_status check_overlap(const file_join *join, const table_part *part, int unmatched) {
    const table_reader *reader = &join->reader->base, *own = part->reader;
    const table_part *first = reader->parts;
    int64_t absent = 0, example = 0;
    for (int64_t row = first->rows; own->order && row--;)
        if (own->order[row] == NO_MATCH) absent++, example = row;
    const int64_t extra = part->rows - (first->rows - absent);
    if (absent && absent == first->rows && (join->labelled || unmatched != UNMATCHED_MISSING))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s and %s have no ID in common, but several files must hold different columns "
                    "of the same rows; IDs must be spelt alike, leading zeros and letter case too",
                    first->reader->path, own->path);
    if (absent) {
        char place[PLACE_BYTES], lack[MESSAGE_BYTES / 2];
        reader_locate_row(first->reader, example, place, sizeof place);
        (void)snprintf(lack, sizeof lack,
                       "%s lacks %" PRId64 " of the %" PRId64 " IDs, the first being %s at %.400s",
                       own->path, absent, first->rows,
                       quote_text(word_set_at(&join->first_ids, example, NULL)).text, place);
        if (unmatched == UNMATCHED_ERROR)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s; --unmatched missing keeps such rows with that file's columns missing, "
                        "and --unmatched drop leaves them out",
                        lack);
        comm_warn(reader->ranks, "%s; those rows %s", lack,
                  unmatched == UNMATCHED_DROP ? "are left out"
                                              : "have missing values in its columns");
    }
    if (extra)
        comm_warn(reader->ranks,
                  "%s has %" PRId64
                  " ID(s) that the first file, %s, lacks; those rows are left out",
                  own->path, extra, first->reader->path);
    return STAVE_OK;
}

static bool is_in_every_part(const table_reader *reader, int64_t row) {
    for (int64_t k = 1; k < reader->part_count; k++) {
        const int64_t *order = reader->parts[k].reader->order;
        if (order && order[row] == NO_MATCH) return false;
    }
    return true;
}

// Leaves out the first file's rows that another file lacks.
static stave_status drop_unmatched(several_reader *several) {
    const table_reader *reader = &several->base;
    int64_t *kept, count = 0;
    TRY(ALLOCATE(kept, several->rows));
    for (int64_t row = 0; row < several->rows; row++)
        if (is_in_every_part(reader, row)) kept[count++] = row;
    stave_status status = STAVE_OK;
    if (!count && several->rows)
        status = FAIL(STAVE_ERROR_INPUT, "no ID is in every file of %s", reader->path);
    for (int64_t k = 0; !status && count < several->rows && k < reader->part_count; k++) {
        table_reader *own = reader->parts[k].reader;
        for (int64_t row = 0; own->order && row < count; row++)
            own->order[row] = own->order[kept[row]];
        if (!own->order) status = DUPLICATE(own->order, kept, count);
    }
    several->rows = count;
    free(kept);
    return status;
}

// ---- Labels, weights, queries and margins ----

// The first row at which two files' copies of a role differ, or -1.
static int64_t find_difference(const row_metadata *a, const row_metadata *b, int role) {
    if (role == ROLE_GROUP) { // both lists rise to the number of rows
        for (int64_t i = 0; i <= a->groups; i++)
            if (a->group_start[i] != b->group_start[i])
                return min_i64(a->group_start[i], b->group_start[i]);
        return -1;
    }
    for (int64_t row = 0; row < a->rows; row++)
        if (role == ROLE_LABEL ? !labels_agree(&a->labels, &b->labels, row)
                               : a->weights[row] != b->weights[row])
            return row;
    return -1;
}

static stave_status check_copy(const table_part *part, const row_metadata *own,
                               const row_metadata *all, int role, const char *what) {
    const int64_t row = find_difference(all, own, role), *order = part->reader->order;
    if (row < 0) return STAVE_OK;
    char place[PLACE_BYTES];
    reader_locate_row(part->reader, order ? order[row] : row, place, sizeof place);
    return FAIL(STAVE_ERROR_INPUT,
                "%s: the %s differs from that of the same row in an earlier file; the files must "
                "agree on it, or only one of them may have that column",
                place, what);
}

// Moves to `all` what only this part has so far, and compares the rest.
static stave_status merge(const table_part *part, row_metadata *own, row_metadata *all) {
    if (own->labels.values && all->labels.values) {
        TRY(check_copy(part, own, all, ROLE_LABEL, "label"));
    } else if (own->labels.values) {
        all->labels = own->labels;
        own->labels = (table_labels){0};
    }
    if (own->weights && all->weights) {
        TRY(check_copy(part, own, all, ROLE_WEIGHT, "weight"));
    } else if (own->weights) {
        all->weights = own->weights;
        own->weights = NULL;
    }
    if (own->group_start && all->group_start) {
        TRY(check_copy(part, own, all, ROLE_GROUP, "query"));
    } else if (own->group_start) {
        all->group_start = own->group_start;
        all->groups = own->groups;
        own->group_start = NULL;
    }
    if (own->margins) {
        all->margins = own->margins;
        all->margin_outputs = own->margin_outputs;
        own->margins = NULL;
    }
    return STAVE_OK;
}

// ---- The pass ----

// Collective.
static stave_status read_parts(file_join *join, const int64_t roles[ROLES]) {
    const table_reader *reader = &join->reader->base;
    const table_part *first = reader->parts;
    for (int64_t k = 0; k < reader->part_count; k++) {
        table_part *part = &reader->parts[k];
        TRY(several_agree(reader, read_part(reader, part, roles, &join->of_part[k])));
        join->labelled |= join->of_part[k].labels.values != NULL;
        if (!k) continue;
        TRY(has_ids(part) ? match_by_id(join, k) : match_by_position(first, part));
    }
    if (!has_ids(first) && reader_is_root(reader))
        comm_warn(reader->ranks,
                  "without --id, the rows of %s are matched by their place in the files",
                  reader->path);
    return STAVE_OK;
}

// Collective.
static stave_status join_parts(file_join *join, const int64_t roles[ROLES], row_metadata *all) {
    several_reader *several = join->reader;
    const table_reader *reader = &several->base;
    TRY(read_parts(join, roles));
    const int unmatched = several->unmatched ? several->unmatched
                          : join->labelled   ? UNMATCHED_DROP
                                             : UNMATCHED_ERROR;
    stave_status status = STAVE_OK;
    for (int64_t k = 1; !status && reader_is_root(reader) && k < reader->part_count; k++)
        status = check_overlap(join, &reader->parts[k], unmatched);
    TRY(several_agree(reader, status));
    several->rows = reader->parts[0].rows;
    if (unmatched == UNMATCHED_DROP) TRY(drop_unmatched(several));
    all->rows = several->rows;
    for (int64_t k = 0; k < reader->part_count; k++) {
        row_metadata *own = &join->of_part[k];
        table_reader *file = reader->parts[k].reader;
        if (file->order) TRY(order_metadata(file, all->rows, own->ids.size > 0, own));
        TRY(merge(&reader->parts[k], own, all));
    }
    if (all->labels.words) TRY(labels_drop_unused_classes(&all->labels, all->rows));
    if (roles[ROLE_ID] == NO_FIELD) return STAVE_OK;
    all->ids = join->of_part[0].ids;
    all->families = join->of_part[0].families;
    join->of_part[0].ids = (text_pool){0};
    return STAVE_OK;
}

stave_status several_first_pass(table_reader *base, const int64_t roles[ROLES],
                                row_metadata *metadata) {
    file_join join = {.reader = (several_reader *)base};
    join.labelled = join.reader->has_label_file;
    TRY(ALLOCATE(join.of_part, base->part_count));
    const stave_status status = join_parts(&join, roles, metadata);
    for (int64_t k = 0; k < base->part_count; k++) row_metadata_clear(&join.of_part[k]);
    free(join.of_part);
    word_set_clear(&join.first_ids);
    return status;
}
