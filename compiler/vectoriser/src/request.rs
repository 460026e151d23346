//! What the vectoriser is told about the launches and the processor, and how it declines.

use std::fmt;

use crate::ir::Type;
use crate::layout::Order;

/// What may be assumed about the launches that the code will serve.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub local_size: Option<[u32; 3]>,
    /// The global offset is zero and every global size is below 2^31.
    pub small_ids: bool,
    pub sub_group_size: u32,
    /// The time to compile matters more than the last bit of speed, as for the generic code that a
    /// program binary holds for every kernel.
    pub minimise_code: bool,
    /// The kernel's instructions before its vector types were taken apart.
    pub source_size: Option<usize>,
    pub machine: Machine,
    pub tuning: Tuning,
}

/// Overrides of the cost model, for tests and experiments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// The lanes of a vector.
    pub lanes: Option<u32>,
    /// The vectors that run side by side, as far as the work-group's size allows.
    pub parts: Option<u32>,
    /// The same for the busiest region alone.
    pub busiest_parts: Option<u32>,
    /// The order to take, if it suits the kernel.
    pub order: Option<Order>,
    /// Runs one work-item at a time, if that suits the kernel.
    pub scalar: bool,
    /// Takes one of the plans that timing might pick. Which one depends on the kernel's length.
    pub rival: bool,
    /// Makes code even if a work-item may wait for another of its group, which it then does for ever.
    pub without_progress: bool,
    /// Verifies the IR after each pass, and makes code that tests each [`crate::ir::Claim`].
    pub check: bool,
}

impl Tuning {
    /// Reads a list such as `lanes=8,parts=2,order=y,check`, and passes over other words.
    pub fn parse(settings: &str) -> Self {
        let value = |key: &str| settings.split(',').find_map(|it| it.strip_prefix(key));
        let count = |key| value(key)?.parse().ok().filter(|it: &u32| it.is_power_of_two());
        let dimension = |name: &str| ["x", "y", "z"].iter().position(|&it| it == name);
        let order = value("order=").and_then(|name| match name {
            "linear" => Some(Order::Linear),
            _ if let Some(along) = name.strip_prefix("fused_") => {
                dimension(along).map(Order::Fused)
            }
            _ => dimension(name).map(Order::Along),
        });
        let [lanes, parts] = ["lanes=", "parts="].map(|key| count(key).filter(|&it| it <= 32));
        let [scalar, rival, check] = ["scalar", "rival", "check"].map(|key| value(key).is_some());
        Self {
            lanes,
            parts,
            busiest_parts: None,
            order,
            scalar,
            rival,
            without_progress: false,
            check,
        }
    }
}

/// What the vectoriser needs to know of a processor. Each target fills one in.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub vector_bits: u32,
    /// The number of vector registers.
    pub registers: u32,
    /// Masks have registers of their own, and a masked instruction costs no more.
    pub mask_registers: bool,
    /// The fewest bytes in an element that a masked load or store can have, if there are any.
    pub masked_bytes: Option<u32>,
    /// It has a gather instruction that is about as fast as a load for each lane.
    pub has_gather: bool,
    /// The bytes of the largest table that [`crate::ir::Op::Permute`] beats a gather on.
    pub permuted_bytes: u32,
    /// The smallest page that the architecture has. A read that stays in one cannot fault.
    pub page_bytes: u32,
}

impl Machine {
    /// The 32-bit elements in a register.
    pub fn lanes(&self) -> u32 {
        self.vector_bits / 32
    }

    pub(crate) fn masks(&self, element: Type) -> bool {
        self.masked_bytes.is_some_and(|least| element.bytes() >= least)
    }

    pub(crate) fn registers_for(&self, element: Type, lanes: u32) -> u32 {
        (element.bits() * lanes).div_ceil(self.vector_bits)
    }
}

/// Why a kernel cannot be vectorised, as a clause that can follow "because".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported(pub String);

impl Unsupported {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Unsupported {}
