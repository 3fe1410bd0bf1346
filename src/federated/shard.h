// Building a party's shard: binning its table alone, and then numbering its columns among all.
#pragma once

#include "data/bin/shard.h"

// These two are collective over the federated job, and do the work of shard_build() and
// shard_build_like(). The shard belongs to the federated job. It has empty names and no categories
// for other parties' columns, the `dropped` of its own file, and labels only at the label holder.
stave_status party_shard_build(table *source, const stave_options *options, shard **out);
stave_status party_shard_build_like(table *source, const shard *training, int holder, shard **out);

// Collective. Given this party's number of columns, lists where each party's columns start, and
// then the total. The caller frees `*first_column`, after a failure too.
stave_status party_first_columns(comm *job, int64_t own_columns, int64_t **first_column);
