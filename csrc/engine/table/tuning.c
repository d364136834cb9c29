#include "engine/table/tuning.h"

ndx_tuning ndx_tune = {
    .lazy_size = 4096,
    .max_steps = 512,
    .orphan_bytes = 32 << 20,
    .tile_bytes = 56 << 10,
    .task_size = 65536,
    .stream_bytes = 12 << 20,
    .slab_bytes = 512 << 10,
    .cost_scale = 1,
    .jit_work = 1 << 16,
};
