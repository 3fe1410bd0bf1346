// Sets and copies options, including what one option's spelling implies for another.
#include "options/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "options/peers.h"
#include "options/table.h"

static bool holds_text(const option_entry *entry) {
    return entry->type == OPTION_TEXT && !entry->about.command_line;
}

static char **text_field(const option_entry *entry, stave_options *options) {
    return (char **)((char *)options + entry->offset);
}

static void reset(const option_entry *entry, stave_options *options) {
    options->given[entry - option_table] = false;
    if (entry->type != OPTION_TEXT) (void)option_parse(entry, entry->about.default_value, options);
    if (!holds_text(entry)) return;
    free(*text_field(entry, options));
    *text_field(entry, options) = NULL;
}

bool options_given(const stave_options *options, const char *name) {
    return options->given[option_named(name) - option_table];
}

double options_number(const stave_options *options, const char *name) {
    const option_entry *entry = option_named(name);
    const void *field = (const char *)options + entry->offset;
    return entry->type == OPTION_INTEGER ? (double)*(const int64_t *)field : *(const double *)field;
}

void options_put_number(stave_options *options, const char *name, double value) {
    const option_entry *entry = option_named(name);
    void *field = (char *)options + entry->offset;
    if (entry->type == OPTION_INTEGER)
        *(int64_t *)field = (int64_t)value;
    else
        *(double *)field = value;
}

const char *options_alpha_meaning(const stave_options *options) {
    if (!options->objective_is_lightgbms) return "l1";
    const objective_info *info = objective_info_of(options->objective);
    const char *lightgbms = info->lightgbm.parameter;
    return lightgbms && !strcmp(lightgbms, "alpha") ? info->parameter : NULL;
}

// Copies --alpha to the option that it stands for or, if `present` is false, resets that option. An
// option that was set under its own name is left alone.
static void apply_alpha(stave_options *options, bool present) {
    const char *meaning = options_alpha_meaning(options);
    if (!meaning || options->alpha == OPTION_AUTO || options_given(options, meaning)) return;
    const option_entry *entry = option_named(meaning);
    if (present)
        *(double *)((char *)options + entry->offset) = options->alpha;
    else
        reset(entry, options);
}

// Sets an option, or unsets it if `value` is NULL, and applies what its spelling implies:
// --num-leaves turns on leaf-wise growth, for example. The order in which options are set does not
// matter.
static stave_status set_or_unset(stave_options *options, const option_entry *entry,
                                 const char *name, const char *value) {
    const char *own = entry->about.name;
    const bool alias = !spelling_listed(name, own);
    const bool bagging = !strcmp(own, "subsample-every");
    const bool off = bagging && alias && value && !strcmp(value, "0");
    apply_alpha(options, false);
    stave_status status = STAVE_OK;
    if (value && !off)
        status = option_parse(entry, value, options);
    else
        reset(entry, options);
    if (!status) {
        options->given[entry - option_table] = value && !off;
        if (bagging) options->bagging_is_off = off;
        if (!strcmp(own, "objective"))
            options->objective_is_lightgbms = value && !strchr(value, ':');
        if (!strcmp(own, "max-leaves"))
            options->leaves_are_lightgbms = value && (alias || options->leaves_are_lightgbms);
        if (spelling_listed(own, "grow max-leaves") && !options_given(options, "grow"))
            options->grow = options->leaves_are_lightgbms ? GROW_BY_LEAF : GROW_BY_DEPTH;
    }
    apply_alpha(options, true);
    return status;
}

static stave_status find_library_option(const char *name, const option_entry **entry) {
    TRY(option_find(name, entry));
    if (!(*entry)->about.command_line) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "--%s is an option of the stave program, not of the library",
                (*entry)->about.name);
}

void options_init(stave_options *options) {
    *options = (stave_options){0};
    for (int i = 0; i < option_count; i++) reset(&option_table[i], options);
}

stave_status options_set(stave_options *options, const char *name, const char *value) {
    const peer_rule *rule = peer_rule_for(name, value);
    if (rule && rule->reason)
        return FAIL(STAVE_ERROR_USAGE, "--%s %.200s is not supported: %s", name, value,
                    rule->reason);
    if (rule && !rule->option) return STAVE_OK;
    if (rule) {
        name = rule->option;
        value = rule->value;
    }
    const option_entry *entry;
    TRY(find_library_option(name, &entry));
    TRY(peer_columns(name, &value));
    return set_or_unset(options, entry, name, value);
}

stave_status options_unset(stave_options *options, const char *name) {
    const option_entry *entry;
    TRY(find_library_option(name, &entry));
    return set_or_unset(options, entry, name, NULL);
}

stave_status options_copy(stave_options *copy, const stave_options *options) {
    *copy = *options;
    stave_status status = STAVE_OK;
    for (int i = 0; i < option_count; i++) {
        if (!holds_text(&option_table[i])) continue;
        char **field = text_field(&option_table[i], copy);
        const char *text = *field;
        *field = NULL;
        if (text && !status) status = host_copy_text(field, text);
    }
    return status;
}

void options_clear(stave_options *options) {
    for (int i = 0; i < option_count; i++)
        if (holds_text(&option_table[i])) reset(&option_table[i], options);
}
