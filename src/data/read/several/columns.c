// Lays the files' columns side by side, and checks that they are different columns.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "data/read/formats.h"
#include "data/read/several/several.h"

// Stands for the names of a file without a header until the other files' columns have their roles.
#define NO_NAME "(no name)"

static int64_t find_name(const table_reader *own, const char *name,
                         int (*compare)(const char *, const char *)) {
    for (int64_t field = 0; name && own->names && field < own->fields; field++)
        if (compare(own->names[field], name) == 0) return field;
    return NO_FIELD;
}

// In any letter case, and without the # that PLINK puts before the first name of a header.
static int compare_loosely(const char *a, const char *b) {
    return strcasecmp(a + (*a == '#'), b + (*b == '#'));
}

static bool is_plink(const table_part *part) {
    return part->reader->sample_fields > 0;
}

// The first part that is, or is not, a PLINK file; or NULL.
static const table_part *first_part(const table_reader *reader, bool plink) {
    for (int64_t k = 0; k < reader->part_count; k++)
        if (is_plink(&reader->parts[k]) == plink) return &reader->parts[k];
    return NULL;
}

// PLINK files are joined by their samples' IDs even without --id. An index is the same place in
// every file.
static stave_status find_id(const table_reader *reader, table_part *part, const char *id) {
    const table_reader *own = part->reader;
    const table_part *other = is_plink(part) ? first_part(reader, false) : NULL;
    if (!id && other)
        return FAIL(
            STAVE_ERROR_USAGE,
            "%s must be joined with the samples of %s by their IDs; give --id IID, and name "
            "that column IID in %s",
            other->reader->path, own->path, other->reader->path);
    if (!id && !is_plink(part)) return STAVE_OK;
    if (!id) id = "IID";
    int64_t *field = &part->roles[ROLE_ID];
    const int64_t index = column_index_in(id);
    if (*field == NO_FIELD && index < 0) *field = find_name(own, id, compare_loosely);
    if (*field == NO_FIELD && index >= 0 && index < own->fields) *field = index;
    if (*field != NO_FIELD) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "--id: %s has no column %s; each of a table's files needs the IDs, under the same "
                "name, to be joined with the others",
                own->path, quote_text(id).text);
}

// A .fam always has columns such as SEX and PHENO1, filled or not, so they give way to another
// file's columns of those names.
static bool gives_way(const table_reader *reader, const table_part *part, int64_t field) {
    if (field == NO_FIELD || field >= part->reader->sample_fields || field == part->roles[ROLE_ID])
        return false;
    for (const table_part *other = reader->parts; other < reader->parts + reader->part_count;
         other++)
        if (!is_plink(other) &&
            find_name(other->reader, part->reader->names[field], compare_loosely) != NO_FIELD)
            return true;
    return false;
}

// `seen` says which roles an earlier file has a column for.
static stave_status choose_fields(const table_reader *reader, table_part *part,
                                  const stave_options *options, bool seen[ROLES]) {
    const table_reader *own = part->reader;
    const char *const names[ROLES] = {options->label, options->weight, options->id, options->group};
    for (int role = 0; role < ROLES; role++)
        part->roles[role] = find_name(own, names[role], strcmp);
    TRY(find_id(reader, part, options->id));
    for (int role = 0; role < ROLES; role++)
        if (gives_way(reader, part, part->roles[role])) part->roles[role] = NO_FIELD;
    TRY(ALLOCATE(part->fields, own->fields));
    const bool keeps_indexes = part == reader->parts || part == first_part(reader, true);
    const int64_t indexes = keeps_indexes ? 0 : index_fields(own);
    for (int32_t field = 0; field < own->fields; field++) {
        bool hidden = field < indexes || gives_way(reader, part, field);
        for (int role = 0; role < ROLES; role++) hidden |= seen[role] && part->roles[role] == field;
        if (!hidden) part->fields[part->count++] = field;
    }
    for (int role = 0; role < ROLES; role++) seen[role] |= part->roles[role] != NO_FIELD;
    return STAVE_OK;
}

static const char *name_in(const table_reader *own, int32_t field) {
    return own->names ? own->names[field] : NO_NAME;
}

static const char *variant_in(const table_reader *own, int32_t field) {
    return own->variants ? own->variants[field] : "";
}

// Makes a list with a string for each of the reader's fields.
static stave_status copy_texts(const table_reader *reader,
                               const char *(*text_in)(const table_reader *, int32_t),
                               char ***texts) {
    const table_part *end = reader->parts + reader->part_count;
    int64_t length = 0;
    for (const table_part *part = reader->parts; part < end; part++)
        for (int64_t i = 0; i < part->count; i++)
            length += (int64_t)strlen(text_in(part->reader, part->fields[i]));
    packed_texts pack;
    TRY(host_pack_begin(&pack, reader->fields, length));
    for (const table_part *part = reader->parts; part < end; part++)
        for (int64_t i = 0; i < part->count; i++) {
            const char *text = text_in(part->reader, part->fields[i]);
            const size_t size = strlen(text);
            memcpy(host_pack_add(&pack, (int64_t)size), text, size);
        }
    *texts = pack.texts;
    return STAVE_OK;
}

stave_status several_lay_out(table_reader *reader, const stave_options *options) {
    bool seen[ROLES] = {0}, named = false;
    for (table_part *part = reader->parts; part < reader->parts + reader->part_count; part++) {
        TRY(choose_fields(reader, part, options, seen));
        part->first = reader->fields;
        reader->fields += part->count;
        named |= part->reader->names != NULL;
    }
    if (first_part(reader, true)) TRY(copy_texts(reader, variant_in, &reader->variants));
    return named ? copy_texts(reader, name_in, &reader->names) : STAVE_OK;
}

// A .fam's columns are never features, and nor is the FID of a file that goes with one.
static void exclude_sample_columns(const table_reader *reader, bool *excluded) {
    for (int64_t k = 0; reader->variants && k < reader->part_count; k++) {
        const table_part *part = &reader->parts[k];
        for (int64_t i = 0; i < part->count; i++)
            excluded[part->first + i] |=
                is_plink(part) ? part->fields[i] < part->reader->sample_fields
                               : compare_loosely(reader->names[part->first + i], "FID") == 0;
    }
}

// ---- Columns that come twice ----

// A part's features whose names an earlier part has too.
typedef struct {
    int64_t features, count;
    int64_t field, original; // the first of them, and the earlier field of its name
} repeats;

// Different variants may have one name, so their chromosomes and positions must be equal too.
static bool is_same_column(const table_reader *reader, int64_t field, int64_t other) {
    if (!reader->variants || !*reader->variants[field] || !*reader->variants[other]) return true;
    const char *text = reader->variants[field], *end = strchr(strchr(text, ' ') + 1, ' ');
    return strncmp(text, reader->variants[other], (size_t)(end + 1 - text)) == 0;
}

static repeats find_repeats(const table_reader *reader, const name_index *index,
                            const table_part *part, const bool *excluded) {
    repeats found = {0};
    for (int64_t field = part->first; field < part->first + part->count; field++) {
        if (excluded[field]) continue;
        found.features++;
        const int64_t original = name_index_find(index, reader->names[field]).items->column;
        if (original >= part->first || excluded[original]) continue;
        if (!is_same_column(reader, field, original) || found.count++) continue;
        found.field = field;
        found.original = original;
    }
    return found;
}

static stave_status check_repeats(const table_reader *reader, const table_part *part,
                                  repeats found) {
    const char *earlier = reader_part_of(reader, found.original)->reader->path;
    const char *later = part->reader->path;
    const quotation name = quote_text(reader->names[found.field]);
    if (2 * found.count > found.features)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s and %s have the same columns, such as %s, so they seem to hold different "
                    "rows of one table, but several files must hold different columns of the same "
                    "rows; put the rows in one file, or, if the files are Parquet, give the folder "
                    "that holds them%s",
                    earlier, later, name.text,
                    has_ids(part) ? "" : ". If that column holds the rows' IDs, give it to --id");
    if (!has_ids(part))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s and %s both have a column %s; if it holds the rows' IDs, give it to --id, "
                    "and otherwise rename it in one file or leave it out with --ignore",
                    earlier, later, name.text);
    if (reader_is_root(reader))
        comm_warn(reader->ranks,
                  "%s and %s both have a column %s, and the table keeps both; rename it in one "
                  "file, or leave it out with --ignore",
                  earlier, later, name.text);
    return STAVE_OK;
}

// A role that was given by its index has only that one column.
static stave_status check_roles(const table_reader *reader, const name_index *index,
                                const field_plan *plan) {
    for (int role = 0; role < ROLES; role++) {
        const int64_t field = plan->roles[role];
        if (field == NO_FIELD || !reader_part_of(reader, field)->reader->names) continue;
        const name_matches copies = name_index_find(index, reader->names[field]);
        for (int64_t i = 0; i < copies.count; i++)
            if (!plan->excluded[copies.items[i].column])
                return FAIL(STAVE_ERROR_USAGE,
                            "%s has another column %s, which would be a feature; give that column "
                            "by its name, not by its index",
                            reader_part_of(reader, copies.items[i].column)->reader->path,
                            quote_text(reader->names[field]).text);
    }
    return STAVE_OK;
}

stave_status several_finish_plan(table_reader *reader, field_plan *plan) {
    if (!reader->parts || !reader->names) return STAVE_OK;
    exclude_sample_columns(reader, plan->excluded);
    name_index index = {0};
    stave_status status = name_index_build(&index, reader->names, reader->fields);
    if (!status) status = check_roles(reader, &index, plan);
    bool nameless = false;
    for (int64_t k = 0; !status && k < reader->part_count; k++) {
        const table_part *part = &reader->parts[k];
        const repeats found = find_repeats(reader, &index, part, plan->excluded);
        if (!part->reader->names)
            nameless |= found.features > 0;
        else if (found.count)
            status = check_repeats(reader, part, found);
    }
    name_index_clear(&index);
    if (nameless) { // a table has names for all its features, or for none
        host_free_texts(reader->names, reader->fields);
        reader->names = NULL;
    }
    return status;
}
