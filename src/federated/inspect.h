// What `stave inspect` says about the parties of a federated model.
#pragma once

#include "model/describe/describe.h"

// Lists each party's share of the splits. For a whole model the list is empty.
extern const summary_section party_summary;
