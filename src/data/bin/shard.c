// Frees a shard, however it was made.
#include "data/bin/shard.h"

#include <stdlib.h>

#include "base/memory.h"

void shard_free(shard *data) {
    if (!data) return;
    device_release(comm_device(data->ranks), data);
    free(data->global_column);
    free(data->cuts.count);
    free(data->cuts.start);
    free(data->cuts.values);
    free(data->common_bin);
    free(data->splittable);
    free(data->splittable_place);
    host_free_texts(data->schema.names, data->schema.columns);
    categories_free(data->schema.categories, data->schema.columns);
    free(data->schema.dropped);
    labelled_rows_clear(&data->meta);
    free(data);
}
