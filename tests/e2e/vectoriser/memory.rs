use super::*;

const CASES: &[Case] = &[
    Case {
        name: "a_truncated_store_by_one_lane_keeps_its_width",
        body: "if (l % 16 == 0) ((global uchar *)out)[i] = in[i] * 3;",
        expected: |h, at| match 4 * at {
            i if i < N && (i % h.group).is_multiple_of(16) => h.input[i].wrapping_mul(3) & 255,
            _ => 0,
        },
    },
    Case {
        name: "rows_that_end_at_the_guard",
        body: "global const uint *row = in + M - (n - i) * 1001;
               for (uint k = 0; k < n + 809; k++) MIX(s, row[k]);
               out[i] = s;",
        expected: |h, i| mix(h.input[M - (N - i) * 1001..][..1001].iter().copied()),
    },
    Case {
        name: "rows_of_bytes_and_of_any_length",
        body: "global const uchar *end = (global const uchar *)(in + M) - i * 333;
               int length = 1 + in[i] % 50;
               for (int k = -length; k < 0; k++) MIX(s, end[k]);
               out[i] = s;",
        expected: |h, i| {
            let end = 4 * M - i * 333;
            mix((end - 1 - h.input[i] as usize % 50..end).map(|at| h.byte(at)))
        },
    },
    Case {
        name: "indices_that_wrap_in_idle_lanes",
        body: "if (i > 0) s = in[i - 1];
               if (i - 5 < n - 9) s ^= in[i - 5];
               if (i + 3 < n) s += in[M - n + i + 3];
               out[n - 1 - i] = s;",
        expected: |h, at| {
            let i = N - 1 - at;
            let word = |at: usize, holds: bool| if holds { h.input[at] } else { 0 };
            let first =
                word(i.wrapping_sub(1), i > 0) ^ word(i.wrapping_sub(5), (5..N - 4).contains(&i));
            first.wrapping_add(word(M - N + i + 3, i + 3 < N))
        },
    },
    Case {
        name: "clamped_wrapped_and_swapped_indices",
        body: "global const uint *last = in + M - n;
               MIX(s, in[max((int)i - 3, 0)]); MIX(s, last[min(i + 5, n - 1)]);
               MIX(s, last[(i + 7) % n]); MIX(s, last[i ^ 5]); MIX(s, last[i ^ (n >> 2) & 31]);
               MIX(s, last[i / 3]); MIX(s, in[(uchar)(i + 100)]); MIX(s, last[i | 15]);
               MIX(s, in[abs((int)i - 20)]); MIX(s, in[((int)i - 50) % 7 + 6]);
               out[i] = s;",
        expected: |h, i| {
            let last = M - N;
            let places = [
                i.saturating_sub(3),
                last + (i + 5).min(N - 1),
                last + (i + 7) % N,
                last + (i ^ 5),
                last + (i ^ 16),
                last + i / 3,
                (i + 100) % 256,
                last + (i | 15),
                i.abs_diff(20),
                ((i as isize - 50) % 7 + 6) as usize,
            ];
            mix(places.map(|at| h.input[at]))
        },
    },
    Case {
        name: "pixels_of_three_bytes",
        body: "uchar3 pixel = vload3(i, (global const uchar *)(in + M) - 3 * n);
               if (pixel.x & 1) vstore3(pixel.zyx, i, (global uchar *)out + n);",
        expected: |h, i| {
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| match (4 * i + byte).checked_sub(N) {
                Some(at) => {
                    let pixel = 4 * M - 3 * N + at / 3 * 3;
                    (h.byte(pixel) & 1) as u8 * h.byte(pixel + 2 - at % 3) as u8
                }
                None => 0,
            }))
        },
    },
    Case {
        name: "packed_structures",
        body: "typedef struct __attribute__((packed)) { uchar a; uint b; ushort c; } S;
               S item = ((global const S *)(in + M))[(int)(i - n)];
               global uchar *bytes = (global uchar *)(out + i);
               bytes[0] = item.a; bytes[3] = item.b >> 24; bytes[1] = item.c >> 8;",
        expected: |h, i| {
            let at = 4 * M - 7 * (N - i);
            h.byte(at) | h.byte(at + 6) << 8 | h.byte(at + 4) << 24
        },
    },
    Case {
        name: "a_private_array_seen_as_other_types",
        body: "union { uint words[6]; uchar bytes[24]; ulong longs[3]; } u;
               for (int k = 0; k < 6; k++) u.words[k] = in[i + k];
               u.bytes[in[i] % 24] = 7;
               out[i] = u.longs[i % 3] >> 20;",
        expected: |h, i| {
            let byte =
                |at: usize| if at == h.input[i] as usize % 24 { 7 } else { h.byte(4 * i + at) };
            let long = (0..8).map(|at| u64::from(byte(i % 3 * 8 + at)) << (8 * at)).sum::<u64>();
            (long >> 20) as u32
        },
    },
    Case {
        name: "a_private_array_that_escapes",
        body: "uint a[5], b[5], *both[2] = { a, b };
               for (int k = 0; k < 5; k++) a[k] = in[i + k], b[k] = k;
               both[in[i] & 1][i % 5] += 9;
               for (int k = 0; k < 5; k++) MIX(s, a[k] ^ b[k]);
               out[i] = s;",
        expected: |h, i| {
            let added = |array, k| if h.input[i] & 1 == array && k == i % 5 { 9 } else { 0 };
            mix((0..5).map(|k| h.input[i + k].wrapping_add(added(0, k)) ^ (k as u32 + added(1, k))))
        },
    },
    Case {
        name: "a_pointer_that_walks_off_the_start_of_a_private_array",
        body: "uint a[40], step = 1 + (in[i] & 1);
               for (uint k = 0; k < n / 6; k++) a[k] = in[i + k];
               for (uint *p = a + i % 32; p >= a; p -= step) MIX(s, *p);
               out[i] = s;",
        expected: |h, i| {
            let places = (0..=i % 32).rev().step_by(1 + (h.input[i] & 1) as usize);
            mix(places.map(|k| h.input[i + k]))
        },
    },
];

#[test]
fn accesses_touch_the_right_bytes_and_no_others() {
    check_everywhere(CASES);
}
