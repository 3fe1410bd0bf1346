// The definition of every option. The parser, the help and the reference page all read it.
#pragma once

#include "base/number.h"
#include "options/values.h"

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
    size_t list_offset; // of a number_list, if an OPTION_REAL takes several numbers; else 0
} option_entry;

extern const option_entry option_table[];
extern const int option_count;

// ---- entry.c ----

// Finds an option by any of its spellings. The failure suggests the nearest one.
stave_status option_find(const char *name, const option_entry **entry);
// The option with exactly this name, which must be in the table.
const option_entry *option_named(const char *name);
// Whether an option affects what the trees are, rather than only how many there are.
bool option_affects_trees(const option_entry *entry);
// Checks a value and stores it in the option's field. A failure leaves the field as it was.
stave_status option_parse(const option_entry *entry, const char *value, stave_options *options);
// Describes the values that the option accepts: "a whole number from 1 to 30".
void option_describe_values(const option_entry *entry, char *text, size_t bytes);
// Writes an option's present value in its usual spelling. OPTION_VALUE_BYTES is room for any value
// but a text.
enum { OPTION_VALUE_BYTES = MAX_LISTED_NUMBERS * NUMBER_BYTES };
void option_format(const option_entry *entry, const stave_options *options, char *text,
                   size_t bytes);
// The same value in full: a text itself, or else what option_format() writes to `spare`.
char *option_whole_value(const option_entry *entry, const stave_options *options,
                         char spare[OPTION_VALUE_BYTES]);

END_C
