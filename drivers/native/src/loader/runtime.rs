//! The helper functions that LLVM's code calls where the processor has no instruction.

use std::sync::LazyLock;

use half::f16;
use libloading::Library;

/// Where the system keeps them. Each brings in the C library, and Rust's own library needs both.
const LIBRARIES: [&str; 2] = ["libm.so.6", "libgcc_s.so.1"];

/// The address of a helper function.
pub fn address_of(symbol: &str) -> Option<usize> {
    static LOADED: LazyLock<Vec<Library>> = LazyLock::new(|| {
        // SAFETY: these system libraries run nothing on loading that needs a promise of ours.
        LIBRARIES.into_iter().filter_map(|name| unsafe { Library::new(name) }.ok()).collect()
    });
    // SAFETY: only the address is taken, and the library stays loaded.
    let find = |library: &Library| Some(*unsafe { library.get(symbol.as_bytes()) }.ok()?);
    half_conversion(symbol).or_else(|| LOADED.iter().find_map(find))
}

/// Only recent releases of libgcc have these.
fn half_conversion(symbol: &str) -> Option<usize> {
    macro_rules! function {
        (|$x:ident: $from:ty| $body:expr => $to:ty) => {{
            extern "C" fn function($x: $from) -> $to {
                $body
            }
            function as *const () as usize
        }};
    }
    Some(match symbol {
        "__floattihf" => function!(|x: i128| narrow(x as f64) => Half),
        "__floatuntihf" => function!(|x: u128| narrow(x as f64) => Half),
        "__fixhfti" => function!(|x: Half| widen(x) as i128 => i128),
        "__fixunshfti" => function!(|x: Half| widen(x) as u128 => u128),
        "__extendhfsf2" => function!(|x: Half| widen(x) => f32),
        "__extendhfdf2" => function!(|x: Half| widen(x).into() => f64),
        "__truncsfhf2" => function!(|x: f32| narrow(x.into()) => Half),
        "__truncdfhf2" => function!(|x: f64| narrow(x) => Half),
        _ => return None,
    })
}

/// A half is passed in the low bits of a vector register, as a float with those bits would be.
type Half = f32;

fn widen(half: Half) -> f32 {
    f16::from_bits(half.to_bits() as u16).to_f32()
}

/// The library's own `from_f64` rounds twice. So the bits that a float lacks are first folded into
/// its last one, which leaves the rounding to half as the only one.
fn narrow(value: f64) -> Half {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    let bits = value.to_bits();
    let odd = f64::from_bits((bits | ((bits & DROPPED) + DROPPED)) & !DROPPED);
    f32::from_bits(f16::from_f32(odd as f32).to_bits().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widen_half(bits: u16) -> f32 {
        widen(f32::from_bits(bits.into()))
    }

    fn round_to_half(value: f64) -> u16 {
        narrow(value).to_bits() as u16
    }

    #[test]
    fn helpers_come_from_the_system_and_from_here() {
        for name in ["memcpy", "fmodf", "__divti3", "__truncdfhf2"] {
            assert!(address_of(name).is_some(), "{name}");
            assert!(clutch_protocol::launch::may_be_helper(name), "{name}");
        }
        assert_eq!(address_of("saxpy"), None);
    }

    #[test]
    fn every_half_survives_a_round_trip_and_ties_go_to_even() {
        for bits in 0..0x7c00u16 {
            let value = f64::from(widen_half(bits));
            let next = if bits == 0x7bff { 65536.0 } else { f64::from(widen_half(bits + 1)) };
            let tie = (value + next) / 2.0;
            assert_eq!(round_to_half(-value), bits | 0x8000);
            assert_eq!(round_to_half(tie), bits + (bits & 1));
            assert_eq!(round_to_half(tie.next_down()), bits);
            assert_eq!(round_to_half(tie.next_up()), bits + 1);
        }
        assert_eq!(widen_half(0x3c00), 1.0);
        assert_eq!([1e-300, 1e300, f64::MAX].map(round_to_half), [0, 0x7c00, 0x7c00]);
        assert_eq!(round_to_half(f64::INFINITY), 0x7c00);
        assert!(widen_half(round_to_half(f64::NAN)).is_nan());
    }
}
