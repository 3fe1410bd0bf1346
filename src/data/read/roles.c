// Finds the fields that --label, --weight, --id, --group, --margin and --ignore refer to.
//
// With one file a rank, a name means that column in every file that has it. An index counts through
// the files laid side by side, but the ID's index is the same place in each file.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/read/formats.h"
#include "data/read/subset/kept_columns.h"
#include "data/read/survival_columns.h"
#include "data/table/column_choice.h"

enum { ROLE_MARGIN = ROLES, ROLE_FOLD, ROLE_IGNORED };

static const char *const option_names[] = {"label",  "weight", "id",    "group",
                                           "margin", "fold",   "ignore"};

// A field, over all files.
typedef struct {
    int64_t rank, field;
} known_field;

// The fields of all ranks' files. Every rank has the whole list, and so reaches the same
// conclusions.
typedef struct {
    table_reader *reader;
    const char *origin;
    const stave_options *options;
    text_pool message; // holds the names
    known_field *fields;
    char **names; // of each of those; NULL in a file without a header
    name_index by_name;
    int64_t count, rank;
    int64_t margins_listed, margin_capacity, labels_listed, label_capacity;
    int64_t label_copies; // how many of the reader's label fields are only a plan's `copies`
    int list_role;        // of the list that is being resolved
    field_plan *plan;
} all_fields;

// Each time that pandas reads and saves a table it adds an index: "Unnamed: 0.1", "Unnamed: 0".
static bool is_saved_index(const char *name) {
    static const char stem[] = "Unnamed: 0";
    return strncmp(name, stem, strlen(stem)) == 0 &&
           (!name[strlen(stem)] || name[strlen(stem)] == '.');
}

int64_t index_fields(const table_reader *reader) {
    int64_t count = reader->sample_fields;
    while (reader->names && count + 1 < reader->fields &&
           (is_saved_index(reader->names[count]) || (!count && !*reader->names[0])))
        count++;
    return count;
}

static stave_status describe_fields(const table_reader *reader, text_pool *message) {
    const int64_t shape[2] = {reader->fields, reader->names != NULL};
    TRY(pool_append(message, shape, sizeof shape));
    for (int64_t i = 0; reader->names && i < reader->fields; i++)
        TRY(pool_add_text(message, reader->names[i], (int64_t)strlen(reader->names[i])));
    return STAVE_OK;
}

// Each rank reads a side file by itself.
static stave_status agree(const table_reader *reader, stave_status status) {
    return reader->side_file ? status : comm_agree(reader->ranks, status);
}

static stave_status gather_fields(all_fields *all) {
    const table_reader *reader = all->reader;
    TRY(agree(reader, describe_fields(reader, &all->message)));
    const int files = reader->shared || reader->side_file ? 1 : comm_size(reader->ranks);
    if (files > 1) {
        void *joined = NULL;
        TRY(comm_allgather_sized(reader->ranks, all->message.bytes, all->message.size, &joined,
                                 NULL));
        free(all->message.bytes);
        all->message.bytes = joined;
        all->rank = comm_rank(reader->ranks);
    }
    char *at = all->message.bytes;
    int64_t capacity = 0, name_capacity = 0, shape[2];
    for (int rank = 0; at && rank < files; rank++) {
        memcpy(shape, at, sizeof shape);
        at += sizeof shape;
        TRY(RESERVE(all->fields, capacity, all->count + shape[0]));
        TRY(RESERVE(all->names, name_capacity, all->count + shape[0]));
        for (int64_t field = 0; field < shape[0]; field++) {
            all->names[all->count] = shape[1] ? at : NULL;
            all->fields[all->count++] = (known_field){rank, field};
            if (shape[1]) at += strlen(at) + 1;
        }
    }
    return name_index_build(&all->by_name, all->names, all->count);
}

// The fields that have the name in another letter case, if they spell it in just one way.
static name_matches find_caseless(const all_fields *all, const char *name) {
    const name_matches found = name_index_find_caseless(&all->by_name, name);
    const bool one_way =
        found.count && strcmp(found.items->name, found.items[found.count - 1].name) == 0;
    return one_way ? found : (name_matches){0};
}

// PLINK puts # before the first name of a header, as in #IID.
static name_matches find_marked(const all_fields *all, const char *name) {
    char marked[QUOTE_BYTES];
    const int length = snprintf(marked, sizeof marked, "#%s", name);
    return length < (int)sizeof marked ? find_caseless(all, marked) : (name_matches){0};
}

static const char *option_of(const all_fields *all, int role, const char *column) {
    return role == ROLE_LABEL ? survival_option_of(all->options, column) : option_names[role];
}

static stave_status unknown_name(const all_fields *all, int role, const char *name) {
    char **names;
    TRY(ALLOCATE(names, all->by_name.count));
    for (int64_t i = 0, next = 0; i < all->count; i++)
        if (all->names[i]) names[next++] = all->names[i];
    status_set_message("--%s: %s has no column %s", option_of(all, role, name), all->origin,
                       quote_text(name).text);
    const stave_status status = column_unknown(names, all->by_name.count, name);
    free(names);
    return status;
}

static bool is_label(const all_fields *all, int64_t field) {
    const field_use *use = &all->reader->use;
    for (int64_t k = 0; !all->label_copies && k < use->label_count; k++)
        if (use->label_fields[k] == field) return true;
    return false;
}

static stave_status add_label_field(all_fields *all, int64_t field, int64_t *first) {
    field_use *use = &all->reader->use;
    if (use->label_count == MAX_CLASSES)
        return FAIL(STAVE_ERROR_USAGE, "--label lists more than %d columns", MAX_CLASSES);
    TRY(RESERVE(use->label_fields, all->label_capacity, use->label_count + 1));
    use->label_fields[use->label_count++] = field;
    *first = use->label_fields[0];
    return STAVE_OK;
}

static stave_status repeated_label(const table_reader *reader, int64_t field) {
    if (reader->names)
        return FAIL(STAVE_ERROR_USAGE, "the label column %s is given twice; give each column once",
                    quote_text(reader->names[field]).text);
    return FAIL(STAVE_ERROR_USAGE,
                "the label column %" PRId64 " is given twice; give each column once", field);
}

static stave_status assign(all_fields *all, int role, int64_t field) {
    field_plan *plan = all->plan;
    all->plan->excluded[field] = true;
    if (role == ROLE_IGNORED) return STAVE_OK;
    if (role == ROLE_LABEL)
        return is_label(all, field) ? repeated_label(all->reader, field)
                                    : add_label_field(all, field, &plan->roles[ROLE_LABEL]);
    if (is_label(all, field))
        return FAIL(STAVE_ERROR_USAGE, "--label and --%s are the same column; give each its own",
                    option_names[role]);
    if (role != ROLE_MARGIN) {
        *(role == ROLE_FOLD ? &plan->fold : &plan->roles[role]) = field;
        return STAVE_OK;
    }
    table_reader *reader = all->reader;
    TRY(RESERVE(reader->use.margin_fields, all->margin_capacity, reader->use.margin_count + 1));
    reader->use.margin_fields[reader->use.margin_count++] = field;
    return STAVE_OK;
}

static stave_status assign_named(all_fields *all, int role, name_matches found) {
    for (int64_t i = 0, last_rank = -1; i < found.count; i++) {
        const known_field *known = &all->fields[found.items[i].column];
        if (role != ROLE_IGNORED && known->rank == last_rank)
            return FAIL(STAVE_ERROR_USAGE, "--%s: %s has several columns named %s; give an index",
                        option_names[role], all->origin, quote_text(found.items->name).text);
        if (known->rank == all->rank) TRY(assign(all, role, known->field));
        last_rank = known->rank;
    }
    return STAVE_OK;
}

static stave_status assign_indexed(all_fields *all, int role, int64_t index) {
    const table_reader *reader = all->reader;
    if (index >= all->count)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s: %s has %" PRId64
                    " columns, counted from 0, so there is no column %" PRId64,
                    option_names[role], all->origin, all->count, index);
    const known_field *known = &all->fields[index];
    if (known->rank == all->rank) return assign(all, role, known->field);
    if (role == ROLE_IGNORED) return STAVE_OK;
    // Another file's copy of the column must not become a feature.
    const char *name = all->names[index];
    const name_matches copies = name ? name_index_find(&all->by_name, name) : (name_matches){0};
    for (int64_t i = 0; i < copies.count; i++) {
        const known_field *copy = &all->fields[copies.items[i].column];
        if (copy->rank == all->rank) return assign(all, role, copy->field);
    }
    if ((name && reader->names) || known->field >= reader->fields) return STAVE_OK;
    if (role == ROLE_ID) return assign(all, role, known->field);
    all->label_copies += role == ROLE_LABEL;
    if (role == ROLE_LABEL) return add_label_field(all, known->field, &all->plan->copies[role]);
    if (role < ROLES) all->plan->copies[role] = known->field;
    return STAVE_OK;
}

static stave_status resolve(all_fields *all, int role, const char *text) {
    const int64_t index = column_index_in(text);
    const bool digits = index >= 0;
    name_matches found = name_index_find(&all->by_name, text);
    if (!found.count && !digits) found = find_caseless(all, text);
    if (!found.count && !digits) found = find_marked(all, text);
    if (!found.count)
        return digits ? assign_indexed(all, role, index) : unknown_name(all, role, text);
    const comm *ranks = all->reader->ranks;
    if (digits && index < all->count && all->fields[found.items->column].field != index &&
        comm_rank(ranks) == 0)
        comm_warn(ranks, "--%s %s is taken as the column named \"%s\", not as an index",
                  option_names[role], text, text);
    return assign_named(all, role, found);
}

static stave_status resolve_item(void *context, const char *text) {
    all_fields *all = context;
    all->margins_listed += all->list_role == ROLE_MARGIN;
    all->labels_listed += all->list_role == ROLE_LABEL;
    return resolve(all, all->list_role, text);
}

static stave_status resolve_list(all_fields *all, int role, const char *list) {
    if (!list) return STAVE_OK;
    all->list_role = role;
    return name_index_find(&all->by_name, list).count ? resolve_item(all, list)
                                                      : column_list_each(list, resolve_item, all);
}

// A text is one column if it has no comma, or if a column has that name in any letter case.
static stave_status resolve_labels(all_fields *all, const char *text) {
    if (!text) return STAVE_OK;
    if (!strchr(text, ',') || name_index_find_caseless(&all->by_name, text).count)
        return resolve(all, ROLE_LABEL, text);
    TRY(resolve_list(all, ROLE_LABEL, text));
    if (!all->labels_listed) return unknown_name(all, ROLE_LABEL, text);
    const int64_t own = all->reader->use.label_count - all->label_copies;
    if (!own || own == all->labels_listed) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--label: %s has only some of these columns; all the label columns must be in one "
                "file",
                all->reader->path);
}

static stave_status refuse_for_libsvm(const char *path, const stave_options *options) {
    const char *option = options->label && strcmp(options->label, "0") != 0 ? "label"
                         : options->weight ? "weight (but --weight-file does)"
                         : options->group  ? "group (but qid: and --group-file do)"
                         : options->margin ? "margin (but --margin-file does)"
                         : options->fold   ? "fold (but a column of a --label-file does)"
                         : options->id     ? "id"
                         : options->ignore ? "ignore"
                                           : NULL;
    if (!option) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "%s is LibSVM, whose label comes first and whose columns are all features, so "
                "--%s does not apply",
                path, option);
}

static stave_status exclude_unlisted(const all_fields *all, const char *only) {
    const column_offer offer = {all->reader->ranks, all->origin, &all->by_name,
                                all->names,         all->count,  false};
    bool *kept;
    const stave_status status = find_kept_columns(&offer, only, &kept);
    for (int64_t i = 0; !status && i < all->count; i++)
        if (all->fields[i].rank == all->rank && !kept[i])
            all->plan->excluded[all->fields[i].field] = true;
    free(kept);
    return status;
}

static stave_status resolve_all(all_fields *all, const stave_options *options) {
    const table_reader *reader = all->reader;
    const char *const texts[ROLES] = {options->label, options->weight, options->id, options->group};
    TRY(ALLOCATE(all->plan->excluded, reader->fields));
    for (int64_t field = index_fields(reader); field--;) all->plan->excluded[field] = true;
    // A LibSVM file's queries are in its qid: tokens and not in a field, so any value but NO_FIELD
    // asks for them.
    if (reader->open_ended && !options->group && !options->group_file)
        all->plan->roles[ROLE_GROUP] = 0;
    if (reader->open_ended && !all->count) return refuse_for_libsvm(reader->path, options);
    TRY(resolve_labels(all, options->label));
    for (int role = ROLE_LABEL + 1; role < ROLES; role++)
        if (texts[role]) TRY(resolve(all, role, texts[role]));
    if (options->fold) TRY(resolve(all, ROLE_FOLD, options->fold));
    TRY(resolve_list(all, ROLE_MARGIN, options->margin));
    if (reader->use.margin_count && reader->use.margin_count != all->margins_listed)
        return FAIL(STAVE_ERROR_USAGE,
                    "--margin: %s has only some of these columns; all the margin columns must be "
                    "in one file",
                    reader->path);
    if (options->only && !reader->open_ended) TRY(exclude_unlisted(all, options->only));
    return resolve_list(all, ROLE_IGNORED, options->ignore);
}

stave_status plan_fields(table_reader *reader, const char *origin, const stave_options *options,
                         field_plan *plan) {
    for (int role = 0; role < ROLES; role++) plan->roles[role] = plan->copies[role] = NO_FIELD;
    plan->fold = NO_FIELD;
    all_fields all = {.reader = reader, .origin = origin, .options = options, .plan = plan};
    stave_status status = gather_fields(&all);
    if (!status) status = resolve_all(&all, options);
    free(all.message.bytes);
    free(all.fields);
    free((void *)all.names);
    name_index_clear(&all.by_name);
    return agree(reader, status);
}

// The folds are read first, and as labels, which may be numbers or words.
static stave_status read_fold_column(table_reader *reader, int64_t id, int64_t fold,
                                     row_metadata *found) {
    int64_t roles[ROLES] = NO_ROLES;
    roles[ROLE_LABEL] = fold;
    if (reader->parts) roles[ROLE_ID] = id; // by which their rows are joined
    const int64_t label_count = reader->use.label_count;
    reader->use.label_count = 0;
    // The next pass gives the same warnings.
    comm_mute_warnings(true);
    const stave_status status = reader->ops->first_pass(reader, roles, found);
    comm_mute_warnings(false);
    reader->use.label_count = label_count;
    row_ids_forget(&reader->row_ids);
    return status;
}

stave_status read_planned_fields(table_reader *reader, const int64_t roles[ROLES], int64_t fold,
                                 row_metadata *metadata) {
    if (fold == NO_FIELD) return reader->ops->first_pass(reader, roles, metadata);
    row_metadata folds = {0};
    stave_status status = read_fold_column(reader, roles[ROLE_ID], fold, &folds);
    if (!status) status = reader->ops->first_pass(reader, roles, metadata);
    if (!status && folds.rows != metadata->rows)
        status = FAIL(STAVE_ERROR_INPUT, "%s changed while it was being read", reader->path);
    metadata->folds = folds.labels;
    folds.labels = (table_labels){0};
    row_metadata_clear(&folds);
    return status;
}
