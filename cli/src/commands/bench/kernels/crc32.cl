// A checksum for each packet, through a table that the group builds in local memory.

kernel void crc32(global const uchar *packets, int length, global uint *sums) {
    local uint table[256];
    for (uint byte = get_local_id(0); byte < 256; byte += get_local_size(0)) {
        uint entry = byte;
        for (int bit = 0; bit < 8; bit++)
            entry = entry & 1 ? entry >> 1 ^ 0xEDB88320u : entry >> 1;
        table[byte] = entry;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    global const uchar *packet = packets + get_global_id(0) * length;
    uint crc = ~0u;
    for (int i = 0; i < length; i++)
        crc = table[(crc ^ packet[i]) & 0xFF] ^ crc >> 8;
    sums[get_global_id(0)] = ~crc;
}
