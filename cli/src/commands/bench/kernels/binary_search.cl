// The place of each key in a sorted table: a chain of dependent gathers.

kernel void lower_bound(global const uint *sorted, uint length, global const uint *keys,
                        global uint *places) {
    uint key = keys[get_global_id(0)];
    uint low = 0, high = length;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[get_global_id(0)] = low;
}
