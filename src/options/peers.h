// The parameters of XGBoost and LightGBM that are not plain aliases of Stave's options.
#pragma once

#include "base/status.h"

BEGIN_C

// How Stave treats a parameter of XGBoost or LightGBM. The first rule that matches is used.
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
// For a column option under one of LightGBM's names, removes the prefix "name:" from the value.
// Refuses column indices that LightGBM would count differently from Stave.
stave_status peer_columns(const char *name, const char **value);

END_C
