// Training between organisations, for a job that has links. docs/organisations.md describes it.
//
// The label holder runs the ordinary trainer, with the feature parties' columns as its grower's
// remote columns. A feature party's trainer only answers the holder's messages.
#pragma once

#include "boost/trainer.h"
#include "federated/link/session.h"

BEGIN_C

// Collective, and every party calls it. It does the work of shard_build(), with the label holder's
// --max-bins, and leaving out the rows that weigh zero there.
stave_status linked_shard_build(table *source, const stave_options *options, shard **out);
// Collective, and every party calls it. It does the work of trainer_create().
stave_status linked_trainer_create(const shard *data, const stave_options *options, trainer **out);

END_C
