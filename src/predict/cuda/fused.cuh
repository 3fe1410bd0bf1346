// The GPU's fused walk, as predict_ops describes it.
#pragma once

#include "predict/ops.h"

walk_variant fused_walk(device *dev, const forest_layout *layout, const cell_view *cells,
                        walk_variant wanted, result_kind kind, void *out);
