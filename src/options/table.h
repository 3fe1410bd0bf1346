// The definition of every option. The parser, the help and the reference page all read it.
#pragma once

#include "options/options.h"

BEGIN_C

typedef enum {
    OPTION_TEXT,    // char *
    OPTION_CHOICE,  // int
    OPTION_INTEGER, // int64_t
    OPTION_REAL,    // double
} option_type;

// When ranks compare an option: the values of stave_option.ranks_agree.
typedef enum {
    AGREE_NEVER,
    AGREE_ALWAYS,
    AGREE_ON_ONE_TABLE,
    AGREE_UNLESS_FEDERATED
} option_agreement;

typedef struct {
    stave_option about; // first, so that a pointer to it is a pointer to the entry
    option_type type;
    bool above_low, below_high; // `low` or `high` itself is out of range
    size_t offset;              // of the field in stave_options
    double low, high;
} option_entry;

// What a setting of XGBoost's or LightGBM's means here. The first rule that fits is used.
typedef struct {
    const char *names;
    const char *values;         // the values that it is for; NULL is any
    const char *reason;         // why it is refused, or NULL if it is accepted
    const char *option, *value; // what it then stands for; NULL if Stave does so anyway
} peer_rule;

extern const option_entry option_table[];
extern const int option_count;
extern const peer_rule peer_rules[];
extern const int peer_rule_count;

// The rule for this setting, or NULL.
const peer_rule *peer_rule_for(const char *name, const char *value);
// Takes "name:" off a list of columns under one of LightGBM's names, and refuses indices that
// LightGBM would count differently.
stave_status peer_columns(const char *name, const char **value);

stave_status option_find(const char *name, const option_entry **entry);
// Describes the values that the option accepts: "a whole number from 1 to 30".
void option_describe_values(const option_entry *entry, char *text, size_t bytes);
// Writes an option's present value in its usual spelling.
void option_format(const option_entry *entry, const stave_options *options, char *text,
                   size_t bytes);

END_C
