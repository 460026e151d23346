//! What corresponds to what in SPIR-V and in neutral IR. The reader and the writer look in the
//! same tables from opposite sides, and each takes the first row that matches.

use rspirv::spirv::{BuiltIn, Op};

/// The number by which instructions name a result.
pub type Id = u32;

/// What OpenCL C appends to a name for each of SPIR-V's rounding modes.
pub const ROUNDING_SUFFIXES: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

/// OpenCL's first channel order and type. SPIR-V counts both from zero.
pub const CLK_R: u32 = 0x10b0;
pub const CLK_SNORM_INT8: u32 = 0x10d0;

/// Each built-in variable, the function that reads it, and the bits and number of its elements.
/// Those with three have one for each dimension.
pub const BUILT_IN_VARIABLES: &[(BuiltIn, &str, u32, u32)] = &[
    (BuiltIn::GlobalInvocationId, "get_global_id", 64, 3),
    (BuiltIn::LocalInvocationId, "get_local_id", 64, 3),
    (BuiltIn::WorkgroupId, "get_group_id", 64, 3),
    (BuiltIn::GlobalSize, "get_global_size", 64, 3),
    (BuiltIn::WorkgroupSize, "get_local_size", 64, 3),
    (BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size", 64, 3),
    (BuiltIn::NumWorkgroups, "get_num_groups", 64, 3),
    (BuiltIn::GlobalOffset, "get_global_offset", 64, 3),
    (BuiltIn::GlobalLinearId, "get_global_linear_id", 64, 1),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id", 64, 1),
    (BuiltIn::WorkDim, "get_work_dim", 32, 1),
    (BuiltIn::SubgroupSize, "get_sub_group_size", 32, 1),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", 32, 1),
    (BuiltIn::NumSubgroups, "get_num_sub_groups", 32, 1),
    (BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", 32, 1),
    (BuiltIn::SubgroupId, "get_sub_group_id", 32, 1),
    (BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id", 32, 1),
    (BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask", 32, 4),
    (BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask", 32, 4),
    (BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask", 32, 4),
    (BuiltIn::SubgroupLeMask, "get_sub_group_le_mask", 32, 4),
    (BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask", 32, 4),
];

/// The instructions of two operands that LLVM has too, with their names in its textual IR.
pub const BINARIES: &[(Op, &str)] = &[
    (Op::IAdd, "add"),
    (Op::ISub, "sub"),
    (Op::IMul, "mul"),
    (Op::UDiv, "udiv"),
    (Op::SDiv, "sdiv"),
    (Op::UMod, "urem"),
    (Op::SRem, "srem"),
    (Op::FAdd, "fadd"),
    (Op::FSub, "fsub"),
    (Op::FMul, "fmul"),
    (Op::FDiv, "fdiv"),
    (Op::BitwiseOr, "or"),
    (Op::BitwiseAnd, "and"),
    (Op::BitwiseXor, "xor"),
    (Op::IEqual, "icmp eq"),
    (Op::INotEqual, "icmp ne"),
    (Op::UGreaterThan, "icmp ugt"),
    (Op::SGreaterThan, "icmp sgt"),
    (Op::UGreaterThanEqual, "icmp uge"),
    (Op::SGreaterThanEqual, "icmp sge"),
    (Op::ULessThan, "icmp ult"),
    (Op::SLessThan, "icmp slt"),
    (Op::ULessThanEqual, "icmp ule"),
    (Op::SLessThanEqual, "icmp sle"),
    (Op::FOrdEqual, "fcmp oeq"),
    (Op::FUnordEqual, "fcmp ueq"),
    (Op::FOrdNotEqual, "fcmp one"),
    (Op::FUnordNotEqual, "fcmp une"),
    (Op::FOrdLessThan, "fcmp olt"),
    (Op::FUnordLessThan, "fcmp ult"),
    (Op::FOrdGreaterThan, "fcmp ogt"),
    (Op::FUnordGreaterThan, "fcmp ugt"),
    (Op::FOrdLessThanEqual, "fcmp ole"),
    (Op::FUnordLessThanEqual, "fcmp ule"),
    (Op::FOrdGreaterThanEqual, "fcmp oge"),
    (Op::FUnordGreaterThanEqual, "fcmp uge"),
    (Op::Ordered, "fcmp ord"),
    (Op::Unordered, "fcmp uno"),
    (Op::LogicalOr, "or"),
    (Op::LogicalAnd, "and"),
    (Op::LogicalEqual, "icmp eq"),
    (Op::LogicalNotEqual, "icmp ne"),
    (Op::LessOrGreater, "fcmp one"),
];

/// Each pipe instruction, clang's function, and whether a whole group executes it.
pub const PIPES: &[(Op, &str, bool)] = &[
    (Op::ReadPipe, "read_pipe_2", false),
    (Op::WritePipe, "write_pipe_2", false),
    (Op::ReservedReadPipe, "read_pipe_4", false),
    (Op::ReservedWritePipe, "write_pipe_4", false),
    (Op::ReserveReadPipePackets, "reserve_read_pipe", false),
    (Op::ReserveWritePipePackets, "reserve_write_pipe", false),
    (Op::CommitReadPipe, "commit_read_pipe", false),
    (Op::CommitWritePipe, "commit_write_pipe", false),
    (Op::GetNumPipePackets, "get_pipe_num_packets", false),
    (Op::GetMaxPipePackets, "get_pipe_max_packets", false),
    (Op::GroupReserveReadPipePackets, "reserve_read_pipe", true),
    (Op::GroupReserveWritePipePackets, "reserve_write_pipe", true),
    (Op::GroupCommitReadPipe, "commit_read_pipe", true),
    (Op::GroupCommitWritePipe, "commit_write_pipe", true),
];

/// Group instructions, their functions without the group's prefix, and whether the first argument
/// and the result are booleans, which OpenCL C passes as integers.
pub const COLLECTIVES: &[(Op, &str, bool, bool)] = &[
    (Op::GroupAll, "all", true, true),
    (Op::GroupAny, "any", true, true),
    (Op::GroupNonUniformElect, "elect", false, true),
    (Op::GroupNonUniformAll, "non_uniform_all", true, true),
    (Op::GroupNonUniformAny, "non_uniform_any", true, true),
    (Op::GroupNonUniformAllEqual, "non_uniform_all_equal", false, true),
    (Op::GroupNonUniformBallot, "ballot", true, false),
    (Op::GroupNonUniformInverseBallot, "inverse_ballot", false, true),
    (Op::GroupNonUniformBallotBitExtract, "ballot_bit_extract", false, true),
    (Op::GroupNonUniformBallotFindLSB, "ballot_find_lsb", false, false),
    (Op::GroupNonUniformBallotFindMSB, "ballot_find_msb", false, false),
    (Op::GroupNonUniformBroadcastFirst, "broadcast_first", false, false),
    (Op::GroupNonUniformShuffle, "shuffle", false, false),
    // Before version 1.5, SPIR-V's own broadcast takes only a constant.
    (Op::GroupNonUniformShuffle, "non_uniform_broadcast", false, false),
    (Op::GroupNonUniformShuffleXor, "shuffle_xor", false, false),
    (Op::GroupNonUniformShuffleUp, "shuffle_up", false, false),
    (Op::GroupNonUniformShuffleDown, "shuffle_down", false, false),
    (Op::GroupNonUniformRotateKHR, "rotate", false, false),
    (Op::GroupNonUniformRotateKHR, "clustered_rotate", false, false),
    (Op::GroupNonUniformBroadcast, "non_uniform_broadcast", false, false),
];

/// Starts the `OpString` that lists one kind of `kernel_arg_*` metadata, with a comma after each
/// item. SPIR-V has no place for names of types, and LLVM's translator keeps them in this way.
pub fn argument_list_prefix(kind: &str, kernel: &str) -> String {
    format!("kernel_arg_{kind}.{kernel}.")
}
