//! The image formats that kernels can read and write.

use opencl_sys::*;

const EIGHT_BITS: &[u32] = &[CL_SNORM_INT8, CL_UNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8];
const WIDE_INTEGERS: &[u32] =
    &[CL_SIGNED_INT16, CL_SIGNED_INT32, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32];
const WIDE_REALS: &[u32] = &[CL_SNORM_INT16, CL_UNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
const PLAIN_ORDERS: &[u32] = &[CL_R, CL_A, CL_RG, CL_RA, CL_RGBA];
const GREY_ORDERS: &[u32] = &[CL_INTENSITY, CL_LUMINANCE];

/// Each of the channel orders goes with each of the channel types.
const COLOUR: &[(&[u32], &[u32])] = &[
    (PLAIN_ORDERS, EIGHT_BITS),
    (PLAIN_ORDERS, WIDE_INTEGERS),
    (PLAIN_ORDERS, WIDE_REALS),
    (&[CL_BGRA, CL_ARGB, CL_ABGR], EIGHT_BITS),
    (GREY_ORDERS, &[CL_SNORM_INT8, CL_UNORM_INT8]),
    (GREY_ORDERS, WIDE_REALS),
    (&[CL_RGB], &[CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010]),
    (&[CL_RGBA], &[CL_UNORM_INT_101010_2]),
    (&[CL_sRGBA, CL_sBGRA], &[CL_UNORM_INT8]),
];
const DEPTH: (&[u32], &[u32]) = (&[CL_DEPTH], &[CL_UNORM_INT16, CL_FLOAT]);

/// The channel orders and types for a `cl_mem_object_type`.
pub fn of(image_type: u32) -> impl Iterator<Item = (u32, u32)> {
    let has_depth = matches!(image_type, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE2D_ARRAY);
    let families = COLOUR.iter().copied().chain(has_depth.then_some(DEPTH));
    families.flat_map(|(orders, types)| {
        orders.iter().flat_map(move |&order| types.iter().map(move |&kind| (order, kind)))
    })
}
