//! The little of a SPIR-V module that the API must know before a driver compiles it.

use std::collections::HashMap;

use opencl_sys::*;

use crate::error::Result;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_TYPE_BOOL: u32 = 20;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_SPEC_CONSTANT_TRUE: u32 = 48;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_DECORATE: u32 = 71;
const DECORATION_SPEC_ID: u32 = 1;

/// Checks the module's framing, and gives the size in bytes of each specialisation constant, by id.
pub fn constant_sizes(module: &[u8]) -> Result<HashMap<u32, usize>> {
    let (words, rest) = module.as_chunks();
    let read = match words.first() {
        Some(&first) if u32::from_be_bytes(first) == MAGIC => u32::from_be_bytes,
        _ => u32::from_le_bytes,
    };
    let words: Vec<u32> = words.iter().copied().map(read).collect();
    ensure!(words.first() == Some(&MAGIC), CL_INVALID_VALUE, "the IL lacks SPIR-V's magic number");
    let whole = rest.is_empty() && words.len() > HEADER_WORDS;
    ensure!(whole, CL_INVALID_VALUE, "{} bytes cannot be a whole SPIR-V module", module.len());

    // The size of each scalar type, and of each constant of one.
    let (mut sizes, mut decorated) = (HashMap::new(), Vec::new());
    let mut at = HEADER_WORDS;
    while let Some(first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        let Some(operands) = words.get(at + 1..end) else {
            bail!(CL_INVALID_VALUE, "the SPIR-V instruction at word {at} has an impossible length")
        };
        match (first & 0xFFFF, operands) {
            (OP_DECORATE, &[target, DECORATION_SPEC_ID, id]) => decorated.push((id, target)),
            (OP_TYPE_BOOL, &[result]) => _ = sizes.insert(result, 1),
            (OP_TYPE_INT | OP_TYPE_FLOAT, &[result, bits, ..]) => {
                sizes.insert(result, bits as usize / 8);
            }
            (OP_SPEC_CONSTANT_TRUE..=OP_SPEC_CONSTANT, &[of_type, result, ..]) => {
                sizes.extend(sizes.get(&of_type).map(|&size| (result, size)));
            }
            _ => {}
        }
        at = end;
    }
    Ok(decorated.into_iter().filter_map(|(id, target)| Some((id, *sizes.get(&target)?))).collect())
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    const MODULE: [u32; 22] = [
        MAGIC,
        0x10000,
        0,
        9,
        0, // header
        4 << 16 | OP_DECORATE,
        2,
        DECORATION_SPEC_ID,
        101, //
        4 << 16 | OP_TYPE_INT,
        1,
        16,
        0, //
        4 << 16 | OP_SPEC_CONSTANT,
        1,
        2,
        7, //
        2 << 16 | OP_TYPE_BOOL,
        3, //
        3 << 16 | OP_SPEC_CONSTANT_TRUE,
        3,
        4,
    ];

    #[test]
    fn decorated_constants_are_found_in_either_byte_order() {
        for bytes in [u32::to_le_bytes, u32::to_be_bytes] {
            let sizes = constant_sizes(MODULE.map(bytes).as_flattened()).unwrap();
            assert_eq!(sizes, HashMap::from([(101, 2)]));
        }
    }

    #[test]
    fn damage_is_refused_or_survived() {
        let mut random = SmallRng::seed_from_u64(3);
        let refused = (0..5000).filter(|_| {
            let mut bytes = MODULE.map(u32::to_le_bytes).as_flattened().to_vec();
            let at = random.random_range(0..bytes.len());
            bytes[at] = random.random();
            constant_sizes(&bytes).is_err_and(|error| error.code() == CL_INVALID_VALUE)
        });
        assert!((500..2000).contains(&refused.count()));
    }
}
