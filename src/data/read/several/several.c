// Opens a table's files as one reader, and passes what the table knows on to the reader's parts.
#include "data/read/several/several.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/file/output_file.h"
#include "base/memory.h"
#include "data/read/formats.h"
#include "data/table/category/lookup.h"

// ---- What the parts are told ----

static stave_status lend_categories(const table_reader *reader, const table_part *part) {
    field_categories *own = &part->reader->categories;
    bool wanted = part->reader->has_words;
    const uint8_t *kinds = reader->categories.kinds + part->first;
    for (int64_t i = 0; i < part->count; i++)
        wanted = wanted || (kinds[i] != COLUMN_UNKNOWN && kinds[i] != COLUMN_NUMBERS);
    if (!wanted) return STAVE_OK;
    TRY(ALLOCATE(own->kinds, part->reader->fields));
    TRY(ALLOCATE(own->lookups, part->reader->fields));
    for (int64_t i = 0; i < part->count; i++) {
        own->kinds[part->fields[i]] = kinds[i];
        own->lookups[part->fields[i]] = reader->categories.lookups[part->first + i];
    }
    return STAVE_OK;
}

stave_status several_lend(const table_reader *reader, const table_part *part) {
    const field_use *all = &reader->use;
    field_use *own = &part->reader->use;
    TRY(ALLOCATE(own->features, part->count));
    own->features_before = 0;
    for (int64_t c = 0; c < all->feature_count; c++) {
        const int64_t place = all->features[c] - part->first;
        own->features_before += place < 0;
        if (place >= 0 && place < part->count)
            own->features[own->feature_count++] = part->fields[place];
    }
    recoding *recoded = NULL;
    if (all->needed) TRY(ALLOCATE(own->needed, part->reader->fields));
    if (all->recoded.columns) TRY(ALLOCATE(recoded, part->reader->fields));
    own->recoded = all->recoded;
    own->recoded.columns = recoded;
    for (int64_t i = 0; i < part->count; i++) {
        if (all->needed) own->needed[part->fields[i]] = all->needed[part->first + i];
        if (recoded) recoded[part->fields[i]] = all->recoded.columns[part->first + i];
    }
    part->reader->pass_mode.gives_remainders = reader->pass_mode.gives_remainders;
    return reader->categories.kinds ? lend_categories(reader, part) : STAVE_OK;
}

void several_take_back(const table_part *part) {
    table_reader *own = part->reader;
    free(own->use.features);
    free(own->use.needed);
    free((void *)own->use.recoded.columns);
    own->use.features = NULL;
    own->use.feature_count = 0;
    own->use.needed = NULL;
    own->use.recoded = (recodings){0};
    free(own->categories.kinds);
    free(own->categories.lookups); // their contents are the whole reader's
    own->categories = (field_categories){0};
}

// A row of the file that the join left out counts as one of weight zero.
static stave_status find_part_words(const several_reader *reader, const table_part *part,
                                    const float *weights, uint8_t *kinds, word_set *words) {
    table_reader *own = part->reader;
    TRY(several_lend(&reader->base, part));
    kinds += own->use.features_before;
    if (!own->has_words && !memchr(kinds, COLUMN_WORDS, (size_t)own->use.feature_count))
        return STAVE_OK;
    float *ordered = NULL;
    if (own->order) TRY(ALLOCATE(ordered, part->rows));
    for (int64_t row = 0; own->order && row < reader->rows; row++)
        if (own->order[row] != NO_MATCH) ordered[own->order[row]] = weights ? weights[row] : 1;
    const stave_status status = own->ops->find_words(own, ordered ? ordered : weights, kinds,
                                                     words + own->use.features_before);
    free(ordered);
    return status;
}

static stave_status find_words(table_reader *base, const float *weights, uint8_t *kinds,
                               word_set *words) {
    for (const table_part *part = base->parts; part < base->parts + base->part_count; part++) {
        const stave_status status =
            find_part_words((several_reader *)base, part, weights, kinds, words);
        several_take_back(part);
        TRY(several_agree(base, status));
    }
    return STAVE_OK;
}

// ---- Opening ----

static void close_several(table_reader *base) {
    for (int64_t k = 0; k < base->part_count; k++) {
        reader_free(base->parts[k].reader);
        free(base->parts[k].fields);
    }
    free(base->parts);
}

static stave_status open_part(table_reader *base, const char *path, const stave_options *options,
                              file_use use) {
    table_part *part = &base->parts[base->part_count++];
    TRY(open_reader(base->ranks, path, options, use, &part->reader));
    table_reader *own = part->reader;
    if (own->open_ended)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s is LibSVM, which has neither IDs nor a fixed number of columns, so it "
                    "cannot be one of several files of a table; give it alone, or save it in "
                    "another format",
                    path);
    own->is_part = true;
    base->has_words |= own->has_words;
    base->guessed_header |= own->guessed_header;
    base->fingerprint[0] += own->fingerprint[0];
    base->fingerprint[1] = (int64_t)crc32((uLong)base->fingerprint[1],
                                          (const Bytef *)own->fingerprint, sizeof own->fingerprint);
    return STAVE_OK;
}

static stave_status open_several(comm *ranks, table_paths paths, const file_list *files,
                                 const stave_options *options, file_use use, table_reader **out) {
    static const reader_ops ops = {.name = "binary",
                                   .first_pass = several_first_pass,
                                   .scan = several_scan,
                                   .find_words = find_words,
                                   .close = close_several};
    several_reader *reader;
    TRY(ALLOCATE(reader, 1));
    *reader = (several_reader){.base = {.ops = &ops, .ranks = ranks, .shared = use.shared},
                               .unmatched = options->unmatched,
                               .has_label_file = options->label_file != NULL};
    table_reader *base = *out = &reader->base;
    char *name;
    TRY(paths_describe(paths, &name));
    const stave_status status = path_for_rank(name, comm_rank(comm_whole(ranks)), &base->path);
    free(name);
    TRY(status);
    TRY(ALLOCATE(base->parts, files->count));
    for (int64_t k = 0; k < files->count; k++) TRY(open_part(base, files->paths[k], options, use));
    return several_lay_out(base, options);
}

// Refuses the files that a pattern most often matches by mistake.
static stave_status check_file(const char *path, table_paths paths, const stave_options *options) {
    const char *ending = strrchr(path, '.');
    if (ending && (strcmp(ending, ".bim") == 0 || strcmp(ending, ".fam") == 0))
        return FAIL(STAVE_ERROR_USAGE,
                    "%s is among the table's files, but a .bim or .fam file is read with its .bed "
                    "file; name only the .bed files, as in 'chr*.bed'",
                    path);
    for (int64_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], path) == 0) return STAVE_OK;
    const char *const sides[][2] = {{"label", options->label_file},
                                    {"weight", options->weight_file},
                                    {"group", options->group_file},
                                    {"margin", options->margin_file}};
    for (size_t i = 0; i < sizeof sides / sizeof *sides; i++)
        if (sides[i][1] && output_file_same(path, sides[i][1]))
            return FAIL(STAVE_ERROR_USAGE,
                        "%s is the --%s-file, but also matches the pattern for the table's files, "
                        "so its columns would be features; use a pattern that leaves it out",
                        path, sides[i][0]);
    return STAVE_OK;
}

stave_status open_files(comm *ranks, table_paths paths, const stave_options *options, file_use use,
                        table_reader **out) {
    file_list files = {0};
    stave_status status = file_list_find(&files, paths, comm_rank(comm_whole(ranks)));
    for (int64_t k = 0; !status && files.count > 1 && k < files.count; k++)
        status = check_file(files.paths[k], paths, options);
    if (!status)
        status = files.count == 1 ? open_reader(ranks, files.paths[0], options, use, out)
                                  : open_several(ranks, paths, &files, options, use, out);
    file_list_clear(&files);
    return status;
}
