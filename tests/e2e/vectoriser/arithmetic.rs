use super::*;

fn halves(value: u64) -> u32 {
    mix([value as u32, (value >> 32) as u32])
}

fn high(a: i128, b: i128) -> u64 {
    (a.wrapping_mul(b) >> 64) as u64
}

const CASES: &[Case] = &[
    Case {
        name: "halves_of_products",
        body: "uint a = in[i], b = in[i + n];
               if (i % 3) { MIX(s, mul_hi(a, b)); MIX(s, a * b); }
               MIX(s, mul_hi((int)a, (int)b)); MIX(s, mul_hi(a, 0xD2511F53u));
               out[i] = s;",
        expected: |h, i| {
            let (a, b) = (h.input[i], h.input[i + N]);
            let product = if i % 3 == 0 { 0 } else { u64::from(a) * u64::from(b) };
            let signed = (i64::from(a as i32) * i64::from(b as i32)) as u64;
            let words = [product >> 32, product, signed >> 32, (u64::from(a) * 0xD251_1F53) >> 32];
            mix(words.map(|word| word as u32))
        },
    },
    Case {
        name: "halves_of_long_products",
        body: "ulong a = ((global const ulong *)in)[i], b = ((global const ulong *)in)[i + n];
               ulong r[] = { mul_hi(a, b), mul_hi((long)a, (long)b), mul_hi(a, 0x9E3779B97F4A7C15ul),
                             mul_hi((long)a, -0x61C8864680B583EBl), mul_hi(a, (ulong)(uint)b) };
               for (int k = 0; k < 5; k++) MIX(s, (uint)r[k] * 31 + (uint)(r[k] >> 32));
               out[i] = s;",
        expected: |h, i| {
            let (a, b) = (h.long(i), h.long(i + N));
            let signed = |value: u64| i128::from(value as i64);
            let results = [
                high(a.into(), b.into()),
                high(signed(a), signed(b)),
                high(a.into(), 0x9E37_79B9_7F4A_7C15),
                high(signed(a), -0x61C8_8646_80B5_83EB),
                high(a.into(), (b as u32).into()),
            ];
            mix(results.map(halves))
        },
    },
    Case {
        name: "division_by_each_value_that_the_group_shares",
        body: "uint a = in[i];
               for (uint k = 0; k < n; k++) {
                   uint b = in[k];
                   if (b + 1 > 1) { MIX(s, a / b); MIX(s, (int)a % (int)b); MIX(s, i / b); }
                   if ((ushort)b) MIX(s, (ushort)a / (ushort)b);
               }
               out[i] = s;",
        expected: |h, i| {
            let a = h.input[i];
            mix(h.items().flat_map(|(_, b)| {
                let wide = (b != 0 && b != !0).then(|| [a / b, (a as i32 % b as i32) as u32, i as u32 / b]);
                wide.into_iter().flatten().chain((a & 0xFFFF).checked_div(b & 0xFFFF))
            }))
        },
    },
    Case {
        name: "division_that_idle_lanes_could_not_do",
        body: "for (uint k = 0; k < 16; k++) {
                   uint a = in[i + k * n], b = in[i + k] >> (k & 3) * 8;
                   if (b) MIX(s, a % b);
                   if (b + 1 > 1) { MIX(s, (int)a / (int)b); MIX(s, ((long)a << 32) / (int)b); }
               }
               out[i] = s;",
        expected: |h, i| {
            mix((0..16).flat_map(|k| {
                let (a, b) = (h.input[i + k * N], h.input[i + k] >> (k % 4 * 8));
                let long = || ((i64::from(a) << 32) / i64::from(b as i32)) as u32;
                let signed = (b != 0 && b != !0).then(|| [(a as i32 / b as i32) as u32, long()]);
                a.checked_rem(b).into_iter().chain(signed.into_iter().flatten())
            }))
        },
    },
];

#[test]
fn products_and_quotients_are_exact_at_the_extremes() {
    check_everywhere(CASES);
}
