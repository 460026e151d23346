// Each kernel reads 64 words and writes its own 8 words for each of 64 work-items, in groups of 16.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name) kernel void name(global uint *restrict results, global uint *restrict in)
#define ID get_global_id(0)
#define X in[ID]
#define Y in[63 - ID]
#define OUT(...) vstore8((uint8)(__VA_ARGS__), ID, results)

KERNEL(integers) {
    int x = X, y = Y | 1;
    OUT(x / y, x % y, X % y, x >> (Y & 31), mul_hi(x, y) ^ rotate(X, Y), clz(X) + popcount(Y),
        (uint)(upsample(x, Y) >> 20), add_sat((char)x, (char)y) + abs_diff((ushort)x, (ushort)y));
}

KERNEL(floats) {
    float x = (int)X / 65536.0f, whole;
    int exponent;
    float4 floors, v = fract((float4)(x, -x, 1, 2) * 3, &floors);
    float mantissa = frexp(x, &exponent), part = modf(x, &whole);
    OUT(as_uint(sin(x)), as_uint(clamp(v.y, 0.25f, 0.75f)), as_uint(mantissa) + exponent, as_uint(part - whole),
        as_uint2(sqrt(fabs((double)x))), isinf(exp(x)) + any(signbit(v - 0.5f)), as_ushort((half)x));
}

KERNEL(conversions) {
    float x = (int)X / 1024.0f;
    half packed[4];
    vstore_half4_rtp((float4)(x / 4096), 0, packed);
    OUT(convert_int_rtn(x), convert_uchar_sat_rte(x), convert_short_sat(X), convert_uint_sat((int)X),
        as_uint(convert_float_rtz(X)), as_uint(vload_half(2, packed)), as_uint(convert_char4_sat((int4)(X))), (uint)fabs(x));
}

typedef struct { char tag; long sum; short parts[3]; } Record;
constant Record records[2] = {{1, 20, {3, 4, 5}}, {6, 70, {8, 9, 10}}};
global uint seven = 7;
global uint *global pointer_to_seven = &seven;

__attribute__((noinline)) Record bump(Record record, int by) {
    record.parts[by % 3] += by;
    return record;
}

KERNEL(composites) {
    Record first = records[X & 1], second = bump(first, Y % 100), none = {0};
    uint4 v = (uint4)(X, Y, 1, 2);
    v[X & 3] = 9;
    OUT(first.parts[1], second.parts[1] + second.sum, none.parts[X % 3] + *pointer_to_seven, v.wzy,
        shuffle(v, (uint2)(X, Y)));
}

KERNEL(control) {
    uint total = 0;
    for (uint i = 0; i < X % 9; i++) {
        switch ((ulong)(Y + i) % 5) {
        case 0:
        case 3: total += i; break;
        case 1: continue;
        default: total ^= X;
        }
        if (total > 1u << 31 && i > 2)
            break;
    }
    OUT(total, get_local_id(0), get_group_id(0), get_global_size(0), get_num_groups(0), get_work_dim(),
        get_local_size(1), get_global_linear_id());
}

KERNEL(local_memory) {
    local uint tile[16];
    local atomic_uint largest;
    local int count;
    if (get_local_id(0) == 0) {
        atomic_init(&largest, 0);
        count = 0;
    }
    event_t copied = async_work_group_copy(tile, in + 16 * get_group_id(0), 16, 0);
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_max(&largest, X);
    atomic_add(&count, X & 7);
    atomic_cmpxchg(&count, -1, 5);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint *anywhere = X & 1 ? (uint *)tile : (uint *)in;
    OUT(tile[X % 16], atomic_load(&largest), count, *anywhere, to_local(anywhere) != 0, get_fence(anywhere), 0, 0);
}

KERNEL(groups) {
    OUT(work_group_scan_exclusive_add(X), work_group_reduce_min((int)X), work_group_broadcast(X, 3), work_group_any(X % 16 == 0),
        sub_group_reduce_max(X), sub_group_shuffle_xor(X, 1), sub_group_ballot(X & 1).x, sub_group_rotate(X, 2));
}

KERNEL(intel_groups) {
    const global uint *block = in + 16 * get_group_id(0);
    OUT(as_uint(intel_sub_group_shuffle((float3)(X, Y, 1), 3).y), intel_sub_group_shuffle_xor((ulong)X << 20, 1) >> 24,
        intel_sub_group_shuffle_up((short8)(X), (short8)(Y), 2).s7, intel_sub_group_shuffle_down((double)X, (double)Y, 1),
        intel_sub_group_block_read(block), intel_sub_group_block_read_us2((const global ushort *)block).y, 0, 0);
}

KERNEL(bits) {
    uchar4 x = as_uchar4(X);
    OUT(bit_reverse(X), bitfield_insert(X, Y, 3, 9), bitfield_extract_signed(X, 4, 11), dot(x, as_char4(Y)),
        dot_acc_sat(x, x, Y), dot_4x8packed_ss_int(X, Y), select(X, Y, X & 1), bitselect(X, Y, 0xff00u));
}
