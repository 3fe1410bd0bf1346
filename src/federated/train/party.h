// A feature party's trainer.
#pragma once

#include "boost/trainer.h"

// Collective. The caller frees the trainer after a failure too.
stave_status party_trainer_create(const shard *data, const stave_options *options, trainer **out);
