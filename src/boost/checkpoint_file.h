// The form of a checkpoint file: a model, a zero byte, and then binary state. Only rank 0 touches
// it.
#pragma once

#include "base/file/binary_file.h"
#include "model/forest.h"

BEGIN_C

// Writes the state if `file->out` is set, and else reads it.
typedef stave_status (*checkpoint_state_fn)(binary_file *file, void *context);

// Collective. The file appears whole or not at all, and stays even if the job fails later.
stave_status checkpoint_file_write(comm *ranks, const char *path, const forest *model,
                                   checkpoint_state_fn state, void *context);
// Collective. Every rank reads the state and gets the model, which stays NULL if there is no such
// file. The caller frees it, after a failure too.
stave_status checkpoint_file_read(comm *ranks, const char *path, checkpoint_state_fn state,
                                  void *context, forest **model);

END_C
