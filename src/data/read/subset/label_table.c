// Opens a label table, and decides which roles its columns fill. join_labels.c matches its rows.
#include "data/read/subset/label_table.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "data/table/text/cells.h"

#define PLINK_ID "IID"
#define PLINK_MISSING "-9"

void label_table_close(label_table *labels) {
    reader_free(labels->reader);
    row_metadata_clear(&labels->found);
    free(labels->plan.excluded);
    *labels = (label_table){0};
}

static bool has_name(const table_reader *reader, const char *name) {
    for (int64_t field = 0; reader->names && field < reader->fields; field++)
        if (cell_spells((cell){name, name + strlen(name), false}, reader->names[field]))
            return true;
    return false;
}

typedef struct {
    const table_reader *reader;
    bool found;
} column_search;

static stave_status search_item(void *context, const char *item) {
    column_search *search = context;
    search->found |= column_index_in(item) >= 0 || has_name(search->reader, item);
    return STAVE_OK;
}

// Whether a role's option refers to the table: by an index, or by the name of any of its columns.
static bool fills_role(const table_reader *reader, const char *columns) {
    column_search search = {reader, has_name(reader, columns)};
    return search.found || (!column_list_each(columns, search_item, &search) && search.found);
}

// The roles that either the table or the data may fill.
enum { OPTIONAL_ROLES = 4 };
static char **optional_role(stave_options *options, int role) {
    char **const roles[OPTIONAL_ROLES] = {&options->weight, &options->group, &options->margin,
                                          &options->fold};
    return roles[role];
}

// `own` borrows its texts, and is left with only the roles that the table fills.
static stave_status read_table(label_table *labels, comm *ranks, stave_options *own,
                               int64_t block_bytes) {
    const file_use use = {.one_column = true, .block_bytes = block_bytes};
    TRY(open_reader(ranks, own->label_file, own, use, &labels->reader));
    table_reader *reader = labels->reader;
    reader->side_file = true;
    if (reader->open_ended)
        return FAIL(STAVE_ERROR_INPUT, "--label-file: %s is LibSVM, which has no columns of labels",
                    reader->path);
    // A phenotype file without a header starts with the family's ID and then the individual's.
    if (own->id && !reader->names && !strcasecmp(own->id, PLINK_ID)) own->id = "1";
    for (int role = 0; role < OPTIONAL_ROLES; role++) {
        char **columns = optional_role(own, role);
        if (*columns && !fills_role(reader, *columns)) *columns = NULL;
    }
    TRY(plan_fields(reader, reader->path, own, &labels->plan));
    // Its queries are read later, because its rows may be in any order.
    int64_t roles[ROLES];
    memcpy(roles, labels->plan.roles, sizeof roles);
    roles[ROLE_GROUP] = NO_FIELD;
    return read_planned_fields(reader, roles, labels->plan.fold, &labels->found);
}

// Phenotype files may mix spaces and tabs, or have no header and start with a row of only words and
// NA. So if the table cannot be read as other text is, it is read in these ways too.
static stave_status read_any_layout(label_table *labels, comm *ranks, stave_options *own,
                                    int64_t block_bytes) {
    const stave_options usual = *own;
    const stave_status status = read_table(labels, ranks, own, block_bytes);
    if (!status || !labels->reader || !labels->reader->ops || !reader_is_text(labels->reader))
        return status;
    const bool headless = labels->reader->guessed_header && column_index_in(usual.label) >= 0;
    char message[MESSAGE_BYTES];
    (void)snprintf(message, sizeof message, "%s", status_message());
    label_table_close(labels);
    *own = usual;
    own->separator = "space";
    if (headless) own->header = HEADER_NO;
    return read_table(labels, ranks, own, block_bytes) ? FAIL(status, "%s", message) : STAVE_OK;
}

// The usual spellings always count, because --missing is given with the data in mind. For an array
// it is a code for the features' gaps, such as 3 or -1, which may well be a label.
static stave_status list_missing(const table_reader *data, const stave_options *options,
                                 text_pool *list) {
    const char *const more[] = {data->has_words ? options->missing : NULL,
                                data->variants ? PLINK_MISSING : NULL};
    if (!more[0] && !more[1]) return STAVE_OK;
    TRY(list_usual_missing(list));
    for (int i = 0; i < 2; i++) {
        if (!more[i]) continue;
        TRY(pool_append(list, ",", 1));
        TRY(pool_append(list, more[i], (int64_t)strlen(more[i])));
    }
    return pool_append(list, "", 1);
}

// Without --id, rows can only be matched by their place.
static stave_status check_positional(const table_reader *reader, const table_reader *data,
                                     const field_plan *plan, bool transposed) {
    bool has_ids = transposed || data->variants;
    for (int64_t field = 0; reader->names && field < min_i64(reader->fields, 2); field++)
        has_ids |= !plan->excluded[field] && has_name(data, reader->names[field]);
    if (!has_ids) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--label-file with --label needs --id, to name the column by which the rows of %s "
                "are matched to those of %s",
                reader->path, data->path);
}

stave_status label_table_read(label_table *labels, const table_reader *data, stave_options *options,
                              int64_t block_bytes) {
    text_pool missing = {0};
    stave_status status = list_missing(data, options, &missing);
    stave_options own = {.label_file = options->label_file,
                         .label = options->label,
                         .event = options->event,
                         .label_lower_bound = options->label_lower_bound,
                         .label_upper_bound = options->label_upper_bound,
                         .id = options->id,
                         .missing = missing.bytes,
                         .header = reader_is_text(data) ? HEADER_INFER : options->header};
    for (int role = 0; role < OPTIONAL_ROLES; role++)
        *optional_role(&own, role) = *optional_role(options, role);
    if (!status) status = read_any_layout(labels, data->ranks, &own, block_bytes);
    free(missing.bytes);
    TRY(status);
    if (!options->id)
        TRY(check_positional(labels->reader, data, &labels->plan,
                             options->transposed && data->names));
    for (int role = 0; role < OPTIONAL_ROLES; role++) {
        if (!*optional_role(&own, role)) continue;
        free(*optional_role(options, role));
        *optional_role(options, role) = NULL;
    }
    free(options->label);
    free(options->label_file);
    options->label = options->label_file = NULL;
    return STAVE_OK;
}

stave_status label_table_exclude_copies(const label_table *labels, const table_reader *data,
                                        bool *excluded) {
    const table_reader *reader = labels->reader;
    if (!reader || !reader->names || !data->names) return STAVE_OK;
    name_index by_name;
    TRY(name_index_build(&by_name, reader->names, reader->fields));
    for (int64_t field = 0; field < data->fields; field++) {
        const name_matches same = name_index_find_caseless(&by_name, data->names[field]);
        for (int64_t i = 0; i < same.count; i++)
            excluded[field] |= labels->plan.excluded[same.items[i].column];
    }
    name_index_clear(&by_name);
    return STAVE_OK;
}
