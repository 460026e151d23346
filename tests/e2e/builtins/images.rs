//! Pixel formats and samplers.

use std::ptr::null_mut;

use clutch_tests::cl::*;
use clutch_tests::{Memory, Plain, Session, check, create};

/// A 2D image, or a 3D one if it has a depth.
fn image<T: Plain>(
    cpu: &Session,
    (order, kind): (u32, u32),
    size: [usize; 3],
    data: &[T],
) -> Memory {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: kind };
    let data = data.as_ptr().cast_mut().cast();
    // SAFETY: zeros are a valid descriptor, `data` has the image's size, and the image gets one owner.
    unsafe {
        let descriptor = cl_image_desc {
            image_type: if size[2] == 1 { CL_MEM_OBJECT_IMAGE2D } else { CL_MEM_OBJECT_IMAGE3D },
            image_width: size[0],
            image_height: size[1],
            image_depth: size[2],
            ..std::mem::zeroed()
        };
        Memory::from_raw(create(|code| {
            clCreateImage(cpu.context.raw(), CL_MEM_COPY_HOST_PTR, &format, &descriptor, data, code)
        }))
    }
}

fn first_pixel(cpu: &Session, image: &Memory) -> u64 {
    let (mut pixel, origin, region) = (0u64, [0; 3], [1; 3]);
    let (queue, data) = (cpu.queue.raw(), (&raw mut pixel).cast());
    let (origin, region, none) = (origin.as_ptr(), region.as_ptr(), null_mut());
    // SAFETY: the read blocks, and no pixel here has more than eight bytes.
    check(unsafe {
        clEnqueueReadImage(queue, image.raw(), CL_TRUE, origin, region, 0, 0, data, 0, none, none)
    });
    pixel
}

#[track_caller]
fn assert_close(result: [f32; 4], expected: [f32; 4], what: impl std::fmt::Debug) {
    let close = result.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 * b.abs().max(1.0));
    assert!(close, "{what:x?} gave {result:?}, not {expected:?}");
}

#[test]
fn each_format_is_read_and_written() {
    let cpu = Session::cpu();
    let source =
        "kernel void f(read_only image2d_t in, write_only image2d_t out, global float4 *colour) {
        *colour = read_imagef(in, (int2)(0));
        write_imagef(out, (int2)(0), *colour);
        write_imagef(out, (int2)(0, 1 << 30), *colour);
    }";
    let (kernel, colour) = (cpu.kernel(source, "f"), cpu.zeros::<[f32; 4]>(1));
    for (format, pixel, expected) in [
        ((CL_RGBA, CL_UNORM_INT8), 0xff66_3300_u64, [0.0, 0.2, 0.4, 1.0]),
        ((CL_BGRA, CL_UNORM_INT8), 0xff66_3300, [0.4, 0.2, 0.0, 1.0]),
        ((CL_ARGB, CL_UNORM_INT8), 0xff66_3300, [0.2, 0.4, 1.0, 0.0]),
        ((CL_sRGBA, CL_UNORM_INT8), 0x33ff_8001, [0.000303527, 0.2158605, 1.0, 0.2]),
        ((CL_RA, CL_SNORM_INT16), 0x7fff_8001, [-1.0, 0.0, 0.0, 1.0]),
        ((CL_A, CL_UNORM_INT16), 0x3333, [0.0, 0.0, 0.0, 0.2]),
        ((CL_LUMINANCE, CL_SNORM_INT8), 0x81, [-1.0, -1.0, -1.0, 1.0]),
        ((CL_RGBA, CL_HALF_FLOAT), 0x3c00_c000_4200_3800, [0.5, 3.0, -2.0, 1.0]),
        ((CL_RG, CL_FLOAT), 0x4040_0000_bf80_0000, [-1.0, 3.0, 0.0, 1.0]),
        ((CL_RGB, CL_UNORM_SHORT_565), 0xfaa0, [1.0, 1.0 / 3.0, 0.0, 1.0]),
        ((CL_RGB, CL_UNORM_INT_101010), 0x3ff0_0155, [1.0, 0.0, 1.0 / 3.0, 1.0]),
    ] {
        let [from, to] = [pixel, 0].map(|pixel| image(&cpu, format, [1; 3], &[pixel]));
        cpu.run(&kernel, &[&from, &to, &colour], &[1], None);
        assert_close(cpu.read(&colour)[0], expected, format);
        assert_eq!(first_pixel(&cpu, &to), pixel, "{format:x?}");
    }
}

#[test]
fn integer_pixels_keep_their_sign_and_saturate() {
    let cpu = Session::cpu();
    let source = "kernel void f(read_only image2d_t in, write_only image2d_t out) {
        write_imagei(out, (int2)(0), read_imagei(in, (int2)(0)));
    }";
    let from = image(&cpu, (CL_RG, CL_SIGNED_INT16), [1; 3], &[-300i16, -5]);
    let to = image(&cpu, (CL_RGBA, CL_SIGNED_INT8), [1; 3], &[0u32]);
    cpu.run(&cpu.kernel(source, "f"), &[&from, &to], &[1], None);
    assert_eq!(first_pixel(&cpu, &to), 0x0100_fb80);
}

#[test]
fn samplers_address_and_filter() {
    let cpu = Session::cpu();
    // Pixel (x, y, z) is 1 + x + 4 y + 8 z.
    let pixels: Vec<f32> = (1..=16u8).map(f32::from).collect();
    let [flat, solid] = [1, 2].map(|depth| image(&cpu, (CL_R, CL_FLOAT), [4, 2, depth], &pixels));
    let cases = [
        ("flat", "FALSE", "CLAMP_TO_EDGE", "NEAREST", "float2)(9, -3", 4.0),
        ("flat", "FALSE", "CLAMP_TO_EDGE", "NEAREST", "int2)(-1, 7", 5.0),
        ("flat", "FALSE", "CLAMP", "NEAREST", "int2)(4, 0", 0.0),
        ("flat", "FALSE", "CLAMP", "NEAREST", "float2)(-0.1f, 0", 0.0),
        ("flat", "FALSE", "CLAMP_TO_EDGE", "LINEAR", "float2)(1.25f, 1", 3.75),
        ("flat", "FALSE", "CLAMP_TO_EDGE", "LINEAR", "float2)(1e30f, 1e30f", 8.0),
        ("flat", "FALSE", "CLAMP", "LINEAR", "float2)(4, 0", 1.0),
        ("flat", "TRUE", "REPEAT", "NEAREST", "float2)(-0.1f, 1.1f", 4.0),
        ("flat", "TRUE", "REPEAT", "LINEAR", "float2)(1, 0.25f", 2.5),
        ("flat", "TRUE", "MIRRORED_REPEAT", "NEAREST", "float2)(1.3f, -0.1f", 3.0),
        ("flat", "TRUE", "MIRRORED_REPEAT", "LINEAR", "float2)(1, 0.25f", 4.0),
        ("solid", "FALSE", "CLAMP_TO_EDGE", "LINEAR", "float4)(1, 1, 0.75f, 0", 5.5),
        ("solid", "TRUE", "CLAMP", "NEAREST", "float4)(0.3f, 0.6f, 0.6f, 0", 14.0),
    ];
    let reads = cases.map(|(image, normalised, addressing, filter, place, _)| {
        format!(
            "{{ const sampler_t s = CLK_NORMALIZED_COORDS_{normalised} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filter};
                *out++ = read_imagef({image}, s, ({place})); }}"
        )
    });
    let source = format!(
        "kernel void f(image2d_t flat, image3d_t solid, global float4 *out) {{ {} }}",
        reads.concat()
    );
    let out = cpu.zeros::<[f32; 4]>(cases.len());
    cpu.run(&cpu.kernel(&source, "f"), &[&flat, &solid, &out], &[1], None);
    for (case, result) in cases.iter().zip(cpu.read(&out)) {
        assert_close(result, [case.5, 0.0, 0.0, 1.0], case);
    }
}
