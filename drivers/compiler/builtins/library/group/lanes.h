// A work-item's place in its sub-group, and sets of lanes as bit masks.
#pragma once

#include "primitives.h"
#include "types.h"

#define LANE __clutch_sub_group_local_id()
#define MAX_LANES __clutch_max_sub_group_size()
#define COLLECTIVE_HELPER HELPER __attribute__((convergent))

// `count` is from 1 to 32.
HELPER uint first_lanes(uint count) { return UINT_MAX >> (32 - count); }
HELPER uint lanes_below(void) { return (1u << LANE) - 1; }
// Both give a number out of range for an empty set.
HELPER uint lowest_lane(uint lanes) { return __builtin_ctzg(lanes, 32); }
HELPER uint highest_lane(uint lanes) { return 31 - __builtin_clzg(lanes, 32); }
COLLECTIVE_HELPER uint active_lanes(void) { return __clutch_sub_group_ballot(1); }

// The value that `lane` passes.
#define DEFINE_FROM_LANE(T)                                                                          \
    COLLECTIVE_HELPER T from_lane(T value, uint lane) {                                              \
        ulong bits = AS(UNSIGNED(T), value), low = __clutch_sub_group_shuffle(bits, lane);           \
        if (sizeof(T) == 8)                                                                          \
            low |= (ulong)__clutch_sub_group_shuffle(bits >> 32, lane) << 32;                        \
        return AS(T, (UNSIGNED(T))low);                                                              \
    }
EACH_TYPE(DEFINE_FROM_LANE)
