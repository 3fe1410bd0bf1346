// Reading Universal Binary JSON (UBJSON), the format in which XGBoost saves a model by default.
#pragma once

#include <jansson.h>

#include "base/status.h"

BEGIN_C

// Gives what format_parse_json() gives for the same model saved as JSON: every number is a real,
// NaN is 0, and an infinity is 1e39. Returns NULL, with a message, if the bytes are not UBJSON.
json_t *ubjson_parse(const char *bytes, size_t size);

END_C
