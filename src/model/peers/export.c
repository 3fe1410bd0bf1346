// Checks that a model can be exported to XGBoost or LightGBM, and writes the file atomically.
#include "model/peers/export.h"

#include "base/quote.h"

enum { MOST_PEER_CODE = 1 << 20 }; // both libraries keep a bit for each code up to the largest

static stave_status check_model(const forest *model) {
    TRY(forest_check(model));
    TRY(forest_check_whole(model, "another library"));
    TRY(forest_check_own(model, "conversion for another library"));
    if (!model->trees) return FAIL(STAVE_ERROR_INPUT, "the model has no trees");
    for (int64_t c = 0; c < model->columns; c++)
        for (int64_t code = 0; code < forest_category_count(model, c); code++) {
            const float value = model->categories[c].values[code];
            if (value < 0 || value >= MOST_PEER_CODE || value != floorf(value))
                return FAIL(STAVE_ERROR_INPUT,
                            "column %s has the category %g, but other libraries need whole "
                            "numbers from 0 to %d",
                            forest_quote_column(model, c).text, value, MOST_PEER_CODE - 1);
        }
    return STAVE_OK;
}

stave_status peer_save(const forest *model, const char *path, peer_writer put_model) {
    TRY(check_model(model));
    peer_dictionary *dictionaries = NULL;
    output_file file;
    stave_status status = peer_dictionaries_create(model, &dictionaries);
    if (!status) status = output_file_open(&file, path);
    if (!status) status = output_file_close(&file, put_model(&file, model, dictionaries));
    peer_dictionaries_free(dictionaries, model->columns);
    return status;
}

// XGBoost refuses a feature name that has "[", "]" or "<". Its JSON parser also refuses every
// control character but a tab or a line break.
static bool name_suits_xgboost(const char *name) {
    for (const char *at = name; *at; at++)
        if (strchr("[]<", *at) || ((unsigned char)*at < ' ' && !strchr("\t\r\n", *at)))
            return false;
    return is_utf8(name, strlen(name));
}

stave_status xgboost_find_bad_name(const forest *model, int64_t *column) {
    word_set seen = {0};
    stave_status status = STAVE_OK;
    *column = -1;
    for (int64_t c = 0; !status && *column < 0 && model->names && c < model->columns; c++) {
        status = word_set_add(&seen, model->names[c], (int64_t)strlen(model->names[c]), NULL);
        if (seen.count != c + 1 || !name_suits_xgboost(model->names[c])) *column = c;
    }
    word_set_clear(&seen);
    return status;
}
