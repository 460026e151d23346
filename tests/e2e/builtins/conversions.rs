use std::cmp::Ordering;

use clutch_tests::Session;

use super::{Case, INTEGERS, case, check_cases};

type Rounding = fn(f64) -> f64;
const ROUNDINGS: [(&str, Rounding); 4] = [
    ("_rte", f64::round_ties_even),
    ("_rtz", f64::trunc),
    ("_rtp", f64::ceil),
    ("_rtn", f64::floor),
];

/// Each power of two up to 2^64 and its neighbours, with both signs.
fn integers_near_powers() -> impl Iterator<Item = i128> {
    (0..=64)
        .flat_map(|power| [-3, -1, 0, 1, 3].map(|step| (1 << power) + step))
        .flat_map(|x| [x, -x])
}

fn reals() -> impl Iterator<Item = f64> {
    let special = [0.0, 0.5, 2.5, 1e-8, 6.2e-5, 65519.9, 65520.0, 1e39, 1e-46, f64::INFINITY];
    // Just above a tie between two halves, by less than a float can show.
    let double_rounding = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    let special = special.into_iter().chain([double_rounding, f64::NAN]).flat_map(|x| [x, -x]);
    special.chain(integers_near_powers().flat_map(|x| [x as f64, x as f64 / 2.0]))
}

/// The value of a finite or infinite half or float that is not negative.
fn magnitude(to: &str, bits: u64) -> f64 {
    match (to, bits >> 10) {
        ("float", _) => f32::from_bits(bits as u32).into(),
        (_, 0) => bits as f64 * 2f64.powi(-24),
        (_, 31) => f64::INFINITY,
        (_, exponent) => (bits % 1024 + 1024) as f64 * 2f64.powi(exponent as i32 - 25),
    }
}

/// Rounds by searching the target type's values. `compare` orders the exact magnitude against one.
fn round(to: &str, mode: &str, negative: bool, compare: impl Fn(f64) -> Ordering) -> u64 {
    let (infinity, sign) = if to == "half" { (0x7c00, 1 << 15) } else { (0x7f80_0000, 1 << 31) };
    let below = (0..31).rev().fold(0, |bits, place| {
        let more = bits | 1 << place;
        if more <= infinity && compare(magnitude(to, more)).is_ge() { more } else { bits }
    });
    let value = magnitude(to, below);
    let away = compare(value).is_ne()
        && match mode {
            "_rtp" => !negative,
            "_rtn" => negative,
            "_rtz" => false,
            _ => {
                let to_next = magnitude(to, below + 1) - value;
                let step =
                    if to_next.is_finite() { to_next } else { value - magnitude(to, below - 1) };
                compare(value + step / 2.0).then((below % 2).cmp(&0)).is_gt()
            }
        };
    (below + u64::from(away)) | if negative { sign } else { 0 }
}

fn to_narrow_floats(
    expected: impl Fn(&str, &str, u64) -> Option<u64> + Copy + 'static,
) -> Vec<Case> {
    let one =
        |to, mode| case(format!("CONVERT({to}, {mode})(a)"), move |[a, ..]| expected(to, mode, a));
    ["half", "float"].iter().flat_map(|&to| ROUNDINGS.map(|(mode, _)| one(to, mode))).collect()
}

#[test]
fn integers_saturate_and_round_in_each_direction() {
    let cpu = Session::cpu();
    for from in INTEGERS.into_iter().filter(|from| from.bits != 16) {
        let mut cases = to_narrow_floats(move |to, mode, bits| {
            let value = from.value(bits);
            let compare = |other: f64| {
                value.abs().cmp(&(other as i128)).then(0f64.total_cmp(&other.fract().max(0.0)))
            };
            Some(round(to, mode, value < 0, compare))
        });
        cases.extend(INTEGERS.map(|to| {
            let expression = format!("CONVERT({}, _sat)(a)", to.name);
            case(expression, move |[a, ..]| Some(to.saturate(from.value(a))))
        }));
        let inputs: Vec<_> = integers_near_powers().map(|x| [from.wrap(x), 0, 0]).collect();
        check_cases(&cpu, from.name, &cases, &inputs);
    }
}

fn check_reals(from: &str, encode: fn(f64) -> u64, decode: fn(u64) -> f64) {
    let mut cases = to_narrow_floats(move |to, mode, bits| {
        let value = decode(bits);
        let compare = |other| value.abs().total_cmp(&other);
        (!value.is_nan()).then(|| round(to, mode, value.is_sign_negative(), compare))
    });
    for (to, (mode, rounding)) in INTEGERS.into_iter().flat_map(|to| ROUNDINGS.map(|r| (to, r))) {
        let expression = format!("CONVERT({}, _sat{mode})(a)", to.name);
        cases.push(case(expression, move |[a, ..]| Some(to.saturate(rounding(decode(a)) as i128))));
    }
    let inputs: Vec<_> = reals().map(|x| [encode(x), 0, 0]).collect();
    check_cases(&Session::cpu(), from, &cases, &inputs);
}

#[test]
fn floats_saturate_and_round_in_each_direction() {
    check_reals(
        "float",
        |x| (x as f32).to_bits().into(),
        |bits| f32::from_bits(bits as u32).into(),
    );
}

#[test]
fn doubles_saturate_and_round_once() {
    check_reals("double", f64::to_bits, f64::from_bits);
}
