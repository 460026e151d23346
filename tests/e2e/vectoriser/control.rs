use super::*;

/// The global id of the work-item `by` places further round the group of `i`.
fn round(h: &Host, i: usize, by: usize) -> usize {
    i - i % h.group + (i + by) % h.group
}

const CASES: &[Case] = &[
    Case {
        name: "sparse_rows",
        body: "uint first = in[i] % 1000, end = first + in[i + 1] % 37;
               for (uint k = first; k < end; k++) MIX(s, in[k] * in[in[k] % M]);
               out[i] = s;",
        expected: |h, i| {
            let row = &h.input[h.input[i] as usize % 1000..][..h.input[i + 1] as usize % 37];
            mix(row.iter().map(|&x| x.wrapping_mul(h.input[x as usize % M])))
        },
    },
    Case {
        name: "a_search_that_leaves_two_loops_at_once",
        body: "for (uint a = 0; a < 5; a++)
                   for (uint at = in[i + a] % M, steps = 0; steps < 9 && at % 4; steps++) {
                       if (at % 11 == 0) { out[i] = a * 16 + steps + 1; return; }
                       at = in[at] % M;
                   }",
        expected: |h, i| {
            let found = |a: usize| {
                let first = Some(h.input[i + a] as usize % M);
                let chain = std::iter::successors(first, |&at| Some(h.input[at] as usize % M));
                Some(
                    a * 16
                        + chain.take(9).take_while(|at| at % 4 != 0).position(|at| at % 11 == 0)?
                        + 1,
                )
            };
            (0..5).find_map(found).unwrap_or(0) as u32
        },
    },
    Case {
        name: "a_return_before_a_barrier",
        body: "local uint t[L];
               t[l] = in[i];
               if (i >= n - 21 || in[i] % 5 == 0) return;
               s = in[i + 1];
               barrier(CLK_LOCAL_MEM_FENCE);
               out[i] = s + t[(l + 1) % L];",
        expected: |h, i| match i >= N - 21 || h.input[i].is_multiple_of(5) {
            true => 0,
            false => h.input[i + 1].wrapping_add(h.input[round(h, i, 1)]),
        },
    },
    Case {
        name: "barriers_under_conditions_in_a_loop",
        body: "local uint t[L];
               s = in[i];
               for (uint k = 0; k < n / 16; k++) {
                   if (in[get_group_id(0) + k] & 4) continue;
                   t[l] = s;
                   barrier(CLK_LOCAL_MEM_FENCE);
                   s = t[(l + k) % L];
                   if (in[k] % 7 == 6) break;
                   barrier(CLK_LOCAL_MEM_FENCE);
               }
               out[i] = s;",
        expected: |h, i| {
            let mut shift = 0;
            for k in (0..N / 16).filter(|k| h.input[i / h.group + k] & 4 == 0) {
                shift += k;
                if h.input[k] % 7 == 6 {
                    break;
                }
            }
            h.input[round(h, i, shift)]
        },
    },
    Case {
        name: "a_reduction_that_leaves_most_of_a_row_idle",
        body: "local uint t[L];
               t[l] = in[i];
               for (uint left = L; left > 1; left = (left + 1) / 2) {
                   barrier(CLK_LOCAL_MEM_FENCE);
                   if (l < left / 2) t[l] += t[l + (left + 1) / 2];
               }
               barrier(CLK_LOCAL_MEM_FENCE);
               out[i] = t[0];",
        expected: |h, i| sum((0..h.group).map(|by| h.input[round(h, i, by)])),
    },
];

#[test]
fn lanes_part_and_meet_again() {
    check_everywhere(CASES);
}
