// Motion search: a group takes one block, and each work-item scores one displacement of it.

#define BLOCK 16

kernel void match_blocks(global const uchar *frame, global const uchar *previous, int side,
                         global uint *motion) {
    local uchar block[BLOCK][BLOCK], window[2 * BLOCK][2 * BLOCK];
    local uint best;
    int x = get_global_id(0), y = get_global_id(1), dx = get_local_id(0), dy = get_local_id(1);

    block[dy][dx] = frame[y * side + x];
    for (int j = 0; j < 2 * BLOCK; j += BLOCK)
        for (int i = 0; i < 2 * BLOCK; i += BLOCK)
            window[dy + j][dx + i] = previous[(y + j) * (side + BLOCK) + x + i];
    if (dx == 0 && dy == 0)
        best = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint cost = 0;
    for (int j = 0; j < BLOCK; j++)
        for (int i = 0; i < BLOCK; i++)
            cost += abs_diff(block[j][i], window[dy + j][dx + i]);
    atomic_min(&best, cost << 8 | (dy * BLOCK + dx));
    barrier(CLK_LOCAL_MEM_FENCE);

    if (dx == 0 && dy == 0)
        motion[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = best;
}
