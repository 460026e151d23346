//! Answers to queries.

/// The answer to a query, as the bytes that `clGetDeviceInfo` and its kin would give.
///
/// Convert from the type that the specification names: `u32` for `cl_uint`, `u64` for `cl_ulong` and
/// bit fields, `usize` for `size_t`, `bool` for `cl_bool`, text, or an array of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value(pub Vec<u8>);

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self(number.to_ne_bytes().into())
            }
        }

        impl From<&[$number]> for Value {
            fn from(numbers: &[$number]) -> Self {
                Self(numbers.iter().flat_map(|number| number.to_ne_bytes()).collect())
            }
        }

        impl<const N: usize> From<[$number; N]> for Value {
            fn from(numbers: [$number; N]) -> Self {
                numbers[..].into()
            }
        }
    )*};
}
from_numbers!(u8, u32, u64, usize, isize);

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        u32::from(truth).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl Value {
    /// An array of `cl_name_version`. Names are cut to the 63 bytes that fit.
    pub fn name_versions<'a>(items: impl IntoIterator<Item = (&'a str, u32)>) -> Self {
        const NAME_SIZE: usize = 64;
        let mut bytes = Vec::new();
        for (name, version) in items {
            bytes.extend(version.to_ne_bytes());
            let end = bytes.len() + NAME_SIZE;
            bytes.extend(name.bytes().take(NAME_SIZE - 1));
            bytes.resize(end, 0);
        }
        Self(bytes)
    }
}
