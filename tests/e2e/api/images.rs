use super::*;

const BYTES: cl_image_format =
    cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };

/// `size` is the width, the height, and the depth or the layers.
fn descriptor(image_type: cl_mem_object_type, size: [usize; 3]) -> cl_image_desc {
    let [image_width, image_height, image_depth] = size;
    let zero = unsafe { std::mem::zeroed() };
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: image_depth,
        ..zero
    }
}

fn try_image(
    cpu: &Session,
    format: cl_image_format,
    descriptor: cl_image_desc,
    pixels: &[u8],
) -> Result<Memory, cl_int> {
    let (flags, host) = match pixels {
        [] => (0, null_mut()),
        _ => (CL_MEM_COPY_HOST_PTR, pixels.as_ptr().cast_mut().cast()),
    };
    let context = cpu.context.raw();
    unsafe {
        try_create(|e| clCreateImage(context, flags, &format, &descriptor, host, e))
            .map(|it| Memory::from_raw(it))
    }
}

fn read(
    cpu: &Session,
    image: &Memory,
    origin: [usize; 3],
    size: [usize; 3],
) -> Result<Vec<u8>, cl_int> {
    let mut pixels = vec![0u8; size.iter().product()];
    let (origin, size, host) = (origin.as_ptr(), size.as_ptr(), pixels.as_mut_ptr().cast());
    match unsafe {
        clEnqueueReadImage(
            cpu.queue.raw(),
            image.raw(),
            CL_TRUE,
            origin,
            size,
            0,
            0,
            host,
            0,
            null(),
            null_mut(),
        )
    } {
        CL_SUCCESS => Ok(pixels),
        code => Err(code),
    }
}

#[test]
fn descriptors_are_checked() {
    let cpu = Session::cpu();
    let plane = || descriptor(CL_MEM_OBJECT_IMAGE2D, [4, 4, 0]);
    let packed = cl_image_format { image_channel_data_type: CL_UNORM_SHORT_565, ..BYTES };
    for (format, descriptor, code) in [
        (packed, plane(), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (BYTES, descriptor(CL_MEM_OBJECT_BUFFER, [4, 4, 4]), CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTES, descriptor(CL_MEM_OBJECT_IMAGE1D_BUFFER, [4, 0, 0]), CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTES, descriptor(CL_MEM_OBJECT_IMAGE3D, [4, 4, 0]), CL_INVALID_IMAGE_SIZE),
        (BYTES, descriptor(CL_MEM_OBJECT_IMAGE2D, [usize::MAX, 4, 0]), CL_INVALID_IMAGE_SIZE),
        (BYTES, cl_image_desc { image_row_pitch: 8, ..plane() }, CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTES, cl_image_desc { num_mip_levels: 2, ..plane() }, CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(try_image(&cpu, format, descriptor, &[]).err(), Some(code));
    }
}

#[test]
fn pitched_pixels_come_back_packed() {
    let cpu = Session::cpu();
    let volume = cl_image_desc {
        image_row_pitch: 3,
        image_slice_pitch: 9,
        ..descriptor(CL_MEM_OBJECT_IMAGE3D, [2, 2, 2])
    };
    let image = try_image(&cpu, BYTES, volume, &Vec::from_iter(0..18)).unwrap();
    assert_eq!(read(&cpu, &image, [0; 3], [2; 3]).unwrap(), [0, 1, 3, 4, 9, 10, 12, 13]);
    assert_eq!(read(&cpu, &image, [1, 0, 1], [1, 2, 1]).unwrap(), [10, 13]);
    assert_eq!(read(&cpu, &image, [1, 0, 0], [2, 1, 1]), Err(CL_INVALID_VALUE));
}

#[test]
fn the_layers_of_a_1d_array_are_its_second_coordinate() {
    let cpu = Session::cpu();
    let layers = try_image(
        &cpu,
        BYTES,
        descriptor(CL_MEM_OBJECT_IMAGE1D_ARRAY, [2, 0, 3]),
        &[1, 2, 3, 4, 5, 6],
    )
    .unwrap();
    let plane =
        try_image(&cpu, BYTES, descriptor(CL_MEM_OBJECT_IMAGE2D, [3, 2, 0]), &[0; 6]).unwrap();
    let (queue, [from, to, size]) = (cpu.queue.raw(), [[0, 1, 0], [1, 0, 0], [2, 2, 1]]);
    check(unsafe {
        clEnqueueCopyImage(
            queue,
            layers.raw(),
            plane.raw(),
            from.as_ptr(),
            to.as_ptr(),
            size.as_ptr(),
            0,
            null(),
            null_mut(),
        )
    });
    assert_eq!(read(&cpu, &plane, [0; 3], [3, 2, 1]).unwrap(), [0, 3, 4, 0, 5, 6]);
    assert_eq!(read(&cpu, &layers, [0, 2, 0], [2, 1, 1]).unwrap(), [5, 6]);
}

#[test]
fn an_image_over_a_buffer_shares_its_bytes() {
    let cpu = Session::cpu();
    let buffer = cpu.zeros::<u8>(4);
    let over = |width| cl_image_desc {
        buffer: buffer.raw(),
        ..descriptor(CL_MEM_OBJECT_IMAGE1D_BUFFER, [width, 0, 0])
    };
    assert_eq!(try_image(&cpu, BYTES, over(5), &[]).err(), Some(CL_INVALID_IMAGE_SIZE));
    let image = try_image(&cpu, BYTES, over(4), &[]).unwrap();
    let (colour, origin, size) = ([300u32, 0, 0, 0], [1, 0, 0], [2, 1, 1]);
    let (queue, colour) = (cpu.queue.raw(), colour.as_ptr().cast());
    check(unsafe {
        clEnqueueFillImage(
            queue,
            image.raw(),
            colour,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            null(),
            null_mut(),
        )
    });
    assert_eq!(cpu.read::<u8>(&buffer), [0, 255, 255, 0]);

    let kernel = cpu.kernel("kernel void f(read_only image2d_t plane) {}", "f");
    for wrong in [image.raw(), buffer.raw()] {
        assert_eq!(
            unsafe { clSetKernelArg(kernel.raw(), 0, 8, (&raw const wrong).cast()) },
            CL_INVALID_MEM_OBJECT
        );
    }
}
