//! OpenCL C's number types. A scalar value is its bits, zero-extended to a `u64`.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub fn integer(bits: u32, signed: bool) -> Self {
        let pair = [[Uchar, Char], [Ushort, Short], [Uint, Int], [Ulong, Long]];
        pair[bits.ilog2() as usize - 3][usize::from(signed)]
    }

    pub fn bits(self) -> u32 {
        match self {
            Char | Uchar => 8,
            Short | Ushort => 16,
            Int | Uint | Float => 32,
            Long | Ulong | Double => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The least and the greatest value of an integer type.
    pub fn limits(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn to_integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    /// Wraps into an integer type, and rounds to nearest into a float.
    pub fn of_integer(self, value: i128) -> u64 {
        match self {
            Float => (value as f32).to_bits().into(),
            Double => (value as f64).to_bits(),
            _ => value as u64 & (u64::MAX >> (64 - self.bits())),
        }
    }

    pub fn to_float(self, bits: u64) -> f64 {
        if self == Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// Saturates into an integer type, and rounds to nearest into a float.
    pub fn of_float(self, value: f64) -> u64 {
        match self {
            Float => (value as f32).to_bits().into(),
            Double => value.to_bits(),
            _ => self.saturate(value as i128),
        }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let (least, greatest) = self.limits();
        self.of_integer(value.clamp(least, greatest))
    }

    /// Equal bits, but all NaNs are alike.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || (self.is_float() && self.to_float(a).is_nan() && self.to_float(b).is_nan())
    }

    pub fn show(self, bits: u64) -> String {
        match self {
            Float => format!("{:?}", f32::from_bits(bits as u32)),
            Double => format!("{:?}", f64::from_bits(bits)),
            _ => self.to_integer(bits).to_string(),
        }
    }
}

pub const MAX_LANES: usize = 8;

/// The components of a scalar or a vector.
pub type Value = [u64; MAX_LANES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    /// What comparing two values of this type gives.
    pub fn of_comparison(self) -> Self {
        self.with(if self.lanes == 1 { Int } else { Scalar::integer(self.scalar.bits(), true) })
    }

    /// Whether C computes with this type as with an `int`.
    pub fn is_promoted(self) -> bool {
        self.lanes == 1 && self.scalar.bits() < 32
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.scalar).to_lowercase())?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
