// The parameters of XGBoost and LightGBM that are not plain aliases of Stave's options.
#pragma once

#include "base/status.h"

BEGIN_C

// What a setting of XGBoost's or LightGBM's means here. The first rule that fits is used.
typedef struct {
    const char *names;
    const char *values;         // the values that it is for; NULL is any
    const char *reason;         // why it is refused, or NULL if it is accepted
    const char *option, *value; // what it then stands for; NULL if Stave does so anyway
} peer_rule;

extern const peer_rule peer_rules[];
extern const int peer_rule_count;

// The rule for this setting, or NULL.
const peer_rule *peer_rule_for(const char *name, const char *value);
// Takes "name:" off a list of columns under one of LightGBM's names, and refuses indices that
// LightGBM would count differently.
stave_status peer_columns(const char *name, const char **value);

END_C
