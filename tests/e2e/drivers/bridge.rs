//! The bridge to other vendors' platforms. All but the first test need one; see [`peers`].

use std::ptr::{null, null_mut};

use clutch_tests::cl::*;
use clutch_tests::*;

use super::{device_names, joined, peers};

/// Runs `body` with our CPU device and each bridged one, in one context.
fn with_each_peer(body: impl Fn(&Session, &Session)) {
    let on_each = || {
        let all = devices(CL_DEVICE_TYPE_ALL);
        let (&ours, bridged) = all.split_last().unwrap();
        assert!(!bridged.is_empty(), "{} gives no device to bridge", peers());
        for &peer in bridged {
            let sessions = joined(&[ours, peer]);
            body(&sessions[0], &sessions[1]);
        }
    };
    for share in ["true", "false"] {
        let child = Child::named(share).env("CLUTCH_ICD_SHARE_MEMORY", share);
        let child =
            child.env("CLUTCH_ICD_LIBRARIES", peers()).env("CLUTCH_DRIVERS_ONLY", "cpu:icd");
        child.env("CLUTCH_DEVICES_ORDER", "icd").run(on_each).success();
    }
}

#[test]
fn it_is_off_by_default_and_bridges_neither_clutch_nor_junk() {
    let dir = scratch_dir();
    let file = |name| dir.path().join(name);
    std::fs::copy(artifact("libclutch.so"), file("renamed.so")).unwrap();
    std::fs::write(file("self.icd"), artifact("libclutch.so").as_os_str().as_encoded_bytes())
        .unwrap();
    std::fs::write(file("empty.icd"), "\n").unwrap();
    let list = std::env::join_paths([
        dir.path().to_owned(),
        file("renamed.so"),
        file("absent.so"),
        "libm.so.6".into(),
    ]);
    let child =
        |name| Child::named(name).env("CLUTCH_DRIVERS_ONLY", "icd").env("CLUTCH_LOG", "info");
    let no_devices = || assert_eq!(device_names(), [""; 0]);
    child("default").run(no_devices).success();
    let log =
        child("bad").env("CLUTCH_ICD_LIBRARIES", list.unwrap()).run(no_devices).success().stderr;
    for line in [
        "renamed.so: is Clutch itself",
        "empty.icd: not bridged",
        "absent.so: not bridged",
        "not an OpenCL ICD",
    ] {
        assert!(log.contains(line), "{line}: {log}");
    }
}

#[test]
fn a_device_reports_nothing_that_the_bridge_lacks() {
    with_each_peer(|_, peer| {
        assert_eq!(
            info!(cl_uint, clGetDeviceInfo(peer.device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES)),
            0
        );
        assert_eq!(
            info!(cl_platform_id, clGetDeviceInfo(peer.device, CL_DEVICE_PLATFORM)),
            platform()
        );
        let extensions = info!(String, clGetDeviceInfo(peer.device, CL_DEVICE_EXTENSIONS));
        assert!(
            extensions.contains("cl_khr_byte_addressable_store") && !extensions.contains("cl_pocl"),
            "{extensions}"
        );
    });
}

#[test]
fn a_bridged_cpu_works_on_the_applications_bytes_at_any_alignment() {
    const SOURCE: &str = "kernel void f(global int *p) { p[get_global_id(0)] += 5; }";
    with_each_peer(|cpu, peer| {
        let is_cpu = info!(u64, clGetDeviceInfo(peer.device, CL_DEVICE_TYPE)) == CL_DEVICE_TYPE_CPU;
        let shares = is_cpu && std::env::var("CLUTCH_ICD_SHARE_MEMORY").unwrap() == "true";
        assert_eq!(
            info!(u32, clGetDeviceInfo(peer.device, CL_DEVICE_HOST_UNIFIED_MEMORY)),
            u32::from(shares)
        );
        let mut numbers = vec![1i32; 4096];
        let page = numbers.as_ptr().align_offset(4096);
        for first in [page, page + 1025] {
            let start = numbers[first..].as_mut_ptr();
            // SAFETY: the numbers outlive the buffer, and are read only between commands.
            unsafe {
                let context = cpu.context.raw();
                let buffer = Memory::from_raw(create(|code| {
                    clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 12, start.cast(), code)
                }));
                for session in [peer, cpu, peer] {
                    session.run(&session.kernel(SOURCE, "f"), &[&buffer], &[3], None);
                }
                assert_eq!(start.read(), if shares { 16 } else { 11 });
                assert_eq!(peer.read::<i32>(&buffer), [16; 3]);
            }
        }
    });
}

#[test]
fn svm_is_passed_through_with_pointers_inside_it() {
    const SOURCE: &str = "kernel void f(global ulong *p) { *(global ulong *)*p += 5; }";
    with_each_peer(|cpu, peer| {
        assert_ne!(info!(u64, clGetDeviceInfo(peer.device, CL_DEVICE_SVM_CAPABILITIES)), 0);
        // SAFETY: both allocations hold a word, and are touched only between commands.
        unsafe {
            let [outer, inner] = [(); 2].map(|()| clSVMAlloc(cpu.context.raw(), 0, 8, 0));
            let copy = |to, from| {
                check(clEnqueueSVMMemcpy(
                    peer.queue.raw(),
                    CL_TRUE,
                    to,
                    from,
                    8,
                    0,
                    null(),
                    null_mut(),
                ))
            };
            let mut word = 30u64;
            copy(outer, (&raw const inner).cast());
            copy(inner, (&raw const word).cast());
            for session in [peer, cpu] {
                let kernel = session.kernel(SOURCE, "f");
                check(clSetKernelArgSVMPointer(kernel.raw(), 0, outer));
                check(clSetKernelExecInfo(
                    kernel.raw(),
                    CL_KERNEL_EXEC_INFO_SVM_PTRS,
                    8,
                    (&raw const inner).cast(),
                ));
                assert_eq!(session.enqueue(&kernel, None, &[1], None).unwrap().wait(), CL_COMPLETE);
            }
            copy((&raw mut word).cast(), inner);
            assert_eq!(word, 40);
            [outer, inner].into_iter().for_each(|it| clSVMFree(cpu.context.raw(), it));
        }
    });
}

#[test]
fn a_known_vendor_is_loaded_only_for_its_own_type() {
    let dir = scratch_dir();
    let is_loaded = || std::fs::read_to_string("/proc/self/maps").unwrap().contains("libpocl");
    for (name, is_known) in [("first", false), ("later", true)] {
        let child = Child::named(name).env("CLUTCH_ICD_LIBRARIES", "libpocl.so.2");
        let body = || {
            assert_eq!((devices(CL_DEVICE_TYPE_ACCELERATOR).len(), is_loaded()), (0, !is_known));
            assert_eq!((devices(CL_DEVICE_TYPE_CPU).len(), is_loaded()), (1, true));
        };
        child
            .env("CLUTCH_DRIVERS_ONLY", "icd")
            .env("CLUTCH_CACHE_DIR", dir.path())
            .run(body)
            .success();
    }
}

#[test]
fn one_program_has_a_log_and_a_binary_for_each_device() {
    with_each_peer(|cpu, peer| {
        // SAFETY: with no list, all devices are meant.
        let build = |program: &Program| unsafe {
            clBuildProgram(program.raw(), 0, null(), null(), None, null_mut())
        };
        let broken = cpu.source("kernel void f(void) { undeclared_name; }");
        assert_eq!(build(&broken), CL_BUILD_PROGRAM_FAILURE);
        assert!(
            [cpu, peer]
                .iter()
                .all(|session| broken.log(session.device).contains("undeclared_name"))
        );

        let program = cpu.source(
            "kernel void f(global int *p, local int *l, int n) { *l = n; *p = *p * 10 + *l; }",
        );
        check(build(&program));
        let (binaries, number) = (program.binaries(), cpu.zeros::<i32>(1));
        assert_eq!(peer.from_binary(&binaries[0]).unwrap_err(), CL_INVALID_BINARY);
        assert_eq!(cpu.from_binary(&binaries[1]).unwrap_err(), CL_INVALID_BINARY);
        let loaded = peer.from_binary(&binaries[1]).unwrap();
        peer.build_program(&loaded, "").unwrap();
        for (digit, (session, program)) in
            (1..).zip([(peer, &program), (cpu, &program), (peer, &loaded)])
        {
            session.run(&program.kernel("f"), &[&number, &Local(4), &digit], &[1], None);
        }
        assert_eq!(cpu.read::<i32>(&number), [123]);
    });
}

#[test]
fn an_image_moves_between_devices_with_gaps_in_its_rows() {
    const SOURCE: &str = "
        kernel void add(read_only image2d_t from, write_only image2d_t to, sampler_t sampler, uint term) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(to, at, read_imageui(from, sampler, at) + term);
        }";
    const WIDTH: usize = 5;
    const PITCH: usize = 8;
    const HEIGHT: usize = 3;
    with_each_peer(|cpu, peer| {
        let mut pixels: Vec<_> = (0..(PITCH * HEIGHT) as u32).map(|index| [index; 4]).collect();
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT32,
        };
        let (context, mut found) = (cpu.context.raw(), [[0u32; 4]; WIDTH * HEIGHT]);
        // SAFETY: the pixels have the described layout and outlive the image, and `found` fits them.
        unsafe {
            let packed = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE2D,
                image_width: WIDTH,
                image_height: HEIGHT,
                ..std::mem::zeroed()
            };
            let image = |flags, layout, pixels| {
                Memory::from_raw(create(|code| {
                    clCreateImage(context, flags, &format, &layout, pixels, code)
                }))
            };
            let first = image(
                CL_MEM_USE_HOST_PTR,
                cl_image_desc { image_row_pitch: 16 * PITCH, ..packed },
                pixels.as_mut_ptr().cast(),
            );
            let second = image(0, packed, null_mut());
            let sampler = Sampler::from_raw(create(|code| {
                clCreateSamplerWithProperties(
                    context,
                    [CL_SAMPLER_NORMALIZED_COORDS.into(), 0, 0].as_ptr(),
                    code,
                )
            }));
            let (ours, theirs) = (cpu.kernel(SOURCE, "add"), peer.kernel(SOURCE, "add"));
            for (session, kernel, from, to) in [
                (peer, &theirs, &first, &second),
                (cpu, &ours, &second, &first),
                (peer, &theirs, &first, &second),
                (peer, &theirs, &second, &first),
            ] {
                session.run(kernel, &[from, to, &sampler, &100u32], &[WIDTH, HEIGHT], None);
            }
            let (origin, region) = ([0; 3], [WIDTH, HEIGHT, 1]);
            check(clEnqueueReadImage(
                cpu.queue.raw(),
                first.raw(),
                CL_TRUE,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                found.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            ));
        }
        assert_eq!(
            found,
            std::array::from_fn(|index| [(index / WIDTH * PITCH + index % WIDTH + 400) as u32; 4])
        );
    });
}
