use std::ffi::c_char;
use std::mem::transmute;

use super::*;

#[test]
fn the_platform_and_its_device_agree_with_themselves() {
    assert_eq!(info!(String, clGetPlatformInfo(platform(), CL_PLATFORM_NAME)), "Clutch");
    assert!(
        info!(String, clGetPlatformInfo(platform(), CL_PLATFORM_VERSION))
            .starts_with("OpenCL 3.1 ")
    );
    let cpu = devices(CL_DEVICE_TYPE_CPU)[0];
    assert_eq!(info!(cl_platform_id, clGetDeviceInfo(cpu, CL_DEVICE_PLATFORM)), platform());
    assert!(devices(CL_DEVICE_TYPE_ALL).contains(&cpu));
    assert_eq!(devices(CL_DEVICE_TYPE_DEFAULT), devices(CL_DEVICE_TYPE_ALL)[..1]);
    // Programs from before OpenCL 3.0 ask this before they use `-cl-std=CL2.0`.
    assert_eq!(info!(String, clGetDeviceInfo(cpu, CL_DEVICE_OPENCL_C_VERSION)), "OpenCL C 2.0 ");

    let names = info!(String, clGetDeviceInfo(cpu, CL_DEVICE_EXTENSIONS));
    let records = info!([[u8; 68]], clGetDeviceInfo(cpu, CL_DEVICE_EXTENSIONS_WITH_VERSION));
    let versioned =
        records.iter().map(|it| CStr::from_bytes_until_nul(&it[4..]).unwrap().to_str().unwrap());
    assert!(versioned.eq(names.split(' ')));
    for name in info!(String, clGetPlatformInfo(platform(), CL_PLATFORM_EXTENSIONS)).split(' ') {
        assert!(name == "cl_khr_icd" || names.split(' ').any(|known| known == name), "{name}");
    }
}

#[test]
fn bad_queries_and_handles_get_their_codes() {
    let cpu = Session::cpu();
    let (mut count, mut short) = (0, 0u8);
    unsafe {
        assert_eq!(
            clGetDeviceIDs(platform(), 0, 0, null_mut(), &mut count),
            CL_INVALID_DEVICE_TYPE
        );
        assert_eq!(
            clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 0, null_mut(), null_mut()),
            CL_INVALID_VALUE
        );
        assert_eq!(clGetDeviceInfo(cpu.device, 0, 0, null_mut(), null_mut()), CL_INVALID_VALUE);
        let short = (&raw mut short).cast();
        assert_eq!(
            clGetDeviceInfo(cpu.device, CL_DEVICE_TYPE, 1, short, null_mut()),
            CL_INVALID_VALUE
        );
        let wrong = cpu.context.raw();
        assert_eq!(clRetainDevice(wrong), CL_INVALID_DEVICE);
        assert_eq!(clFinish(wrong), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(clReleaseMemObject(wrong), CL_INVALID_MEM_OBJECT);
        assert_eq!(clRetainKernel(wrong), CL_INVALID_KERNEL);
        assert_eq!(clWaitForEvents(1, &wrong), CL_INVALID_EVENT);
        assert_eq!(try_create(|e| clCreateFromGLBuffer(wrong, 0, 0, e)), Err(CL_INVALID_OPERATION));
    }
}

#[test]
fn context_properties_are_checked() {
    let (device, ours) = (devices(CL_DEVICE_TYPE_CPU)[0], platform() as isize);
    for (properties, code) in [
        (&[CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0][..], CL_INVALID_PROPERTY),
        (&[CL_CONTEXT_INTEROP_USER_SYNC, 7, 0], CL_INVALID_PROPERTY),
        (&[0x7777, 1, 0], CL_INVALID_PROPERTY),
        (&[CL_CONTEXT_PLATFORM, device as isize, 0], CL_INVALID_PLATFORM),
    ] {
        let made = try_create(|e| unsafe {
            clCreateContext(properties.as_ptr(), 1, &device, None, null_mut(), e)
        });
        assert_eq!(made, Err(code), "{properties:x?}");
    }
}

#[test]
fn an_error_tells_the_context_why() {
    extern "C" fn notify(text: *const c_char, _: *const c_void, _: usize, data: *mut c_void) {
        Mailbox::send(data, unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    }
    let (device, messages) = (devices(CL_DEVICE_TYPE_CPU)[0], Mailbox::<String>::new());
    unsafe {
        let context = Context::from_raw(create(|e| {
            clCreateContext(null(), 1, &device, Some(notify), messages.data(), e)
        }));
        assert_eq!(
            try_create(|e| clCreateBuffer(context.raw(), 0, 0, null_mut(), e)),
            Err(CL_INVALID_BUFFER_SIZE)
        );
    }
    let message = messages.next();
    assert!(message.starts_with("clCreateBuffer: ") && message.contains("not 0"), "{message}");
}

#[test]
fn the_configuration_hides_devices_and_drivers() {
    for (name, value, shown) in [
        ("CLUTCH_DEVICES_HIDE", "CPU", false),
        ("CLUTCH_DEVICES_ONLY", "no such name", false),
        ("CLUTCH_DEVICES_ONLY", "gpu:c?u", true),
        ("CLUTCH_CPU_ENABLED", "false", false),
        ("CLUTCH_DRIVER_PATH", "/nowhere", false),
    ] {
        let check = || assert_eq!(!devices(CL_DEVICE_TYPE_CPU).is_empty(), shown);
        Child::named(value).env(name, value).run(check).success();
    }
}

#[test]
fn sub_devices_are_counted_and_checked() {
    in_child(&[("CLUTCH_CPU_THREADS", "2")], check_sub_devices);
}

fn check_sub_devices() {
    let cpu = devices(CL_DEVICE_TYPE_CPU)[0];
    let units = info!(cl_uint, clGetDeviceInfo(cpu, CL_DEVICE_MAX_COMPUTE_UNITS)) as isize;
    let mut part = null_mut();
    let mut split = |list: &[isize]| unsafe {
        clCreateSubDevices(cpu, list.as_ptr(), 1, &mut part, null_mut())
    };
    assert_eq!(split(&[CL_DEVICE_PARTITION_EQUALLY, 1, 0]), CL_INVALID_VALUE);
    assert_eq!(split(&[CL_DEVICE_PARTITION_EQUALLY, units, 0]), CL_DEVICE_PARTITION_FAILED);
    assert_eq!(
        split(&[CL_DEVICE_PARTITION_BY_COUNTS, units + 1, 0, 0]),
        CL_INVALID_DEVICE_PARTITION_COUNT
    );
    let list = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0];
    check(split(&list));
    assert_eq!(info!([isize], clGetDeviceInfo(part, CL_DEVICE_PARTITION_TYPE)), list);
    assert_eq!(info!(cl_device_id, clGetDeviceInfo(part, CL_DEVICE_PARENT_DEVICE)), cpu);
    // A build for the whole device serves its parts.
    unsafe {
        let (both, source) = ([part, cpu], [c"kernel void f() {}".as_ptr()]);
        let context = Context::from_raw(create(|e| {
            clCreateContext(null(), 2, both.as_ptr(), None, null_mut(), e)
        }));
        let program = Program::from_raw(create(|e| {
            clCreateProgramWithSource(context.raw(), 1, source.as_ptr(), null(), e)
        }));
        check(clBuildProgram(program.raw(), 1, &cpu, null(), None, null_mut()));
        assert_eq!(
            info!(cl_int, clGetProgramBuildInfo(program.raw(), part, CL_PROGRAM_BUILD_STATUS)),
            CL_BUILD_SUCCESS
        );
    }
    // Its context keeps it alive.
    let session = Session::on(part);
    check(unsafe { clReleaseDevice(part) });
    let word = session.buffer(&[1]);
    session.run(&session.kernel(FOLD, "fold"), &[&word, &2], &[1], None);
    assert_eq!(session.read::<u32>(&word), [33]);
}

#[test]
fn the_platform_lists_the_extensions_that_all_its_devices_have() {
    let of_platform = info!(String, clGetPlatformInfo(platform(), CL_PLATFORM_EXTENSIONS));
    let of_devices: Vec<_> = devices(CL_DEVICE_TYPE_ALL)
        .into_iter()
        .map(|device| info!(String, clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS)))
        .collect();
    let common = of_devices[0]
        .split(' ')
        .filter(|name| of_devices.iter().all(|list| list.split(' ').any(|other| other == *name)));
    assert_eq!(
        of_platform.split(' ').collect::<Vec<_>>(),
        ["cl_khr_icd"].into_iter().chain(common).collect::<Vec<_>>()
    );
}

/// Programs know the GPU drivers of AMD and Intel by the short names.
#[test]
#[cfg(target_arch = "x86_64")]
fn the_cpus_vendor_is_what_the_processor_calls_itself() {
    let vendor = info!(String, clGetDeviceInfo(Session::cpu().device, CL_DEVICE_VENDOR));
    assert!(
        std::fs::read_to_string("/proc/cpuinfo")
            .unwrap()
            .contains(&format!("vendor_id\t: {vendor}\n")),
        "{vendor}"
    );
}

#[test]
fn a_loader_finds_the_platform_by_the_one_exported_function() {
    let (mut found, mut count, mut suffix) = (null_mut(), 0, [0u8; 7]);
    unsafe {
        let path = std::ffi::CString::new(icd_library().as_os_str().as_encoded_bytes()).unwrap();
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let exported = libc::dlsym(library, c"clGetExtensionFunctionAddress".as_ptr());
        let look_up: extern "C" fn(*const c_char) -> *mut c_void = transmute(exported);
        assert!(look_up(c"clNoSuchFunction".as_ptr()).is_null());

        let list: clIcdGetPlatformIDsKHR_t = transmute(look_up(c"clIcdGetPlatformIDsKHR".as_ptr()));
        assert_eq!(list.unwrap()(0, &mut found, &mut count), CL_INVALID_VALUE);
        check(list.unwrap()(1, &mut found, &mut count));
        let query: cl_function_types::clGetPlatformInfo_t =
            transmute(look_up(c"clGetPlatformInfo".as_ptr()));
        check(query.unwrap()(
            found,
            CL_PLATFORM_ICD_SUFFIX_KHR,
            7,
            suffix.as_mut_ptr().cast(),
            &mut 0,
        ));
    }
    assert_eq!((found, count, &suffix), (platform(), 1, b"CLUTCH\0"));
}

on_devices!(the_device_and_the_host_have_one_clock);
fn the_device_and_the_host_have_one_clock(session: &Session) {
    let [mut before, mut on_device, mut on_host, mut after] = [0; 4];
    unsafe {
        check(clGetHostTimer(session.device, &mut before));
        check(clGetDeviceAndHostTimer(session.device, &mut on_device, &mut on_host));
        check(clGetHostTimer(session.device, &mut after));
        assert_eq!(clGetDeviceAndHostTimer(session.device, null_mut(), &mut 0), CL_INVALID_VALUE);
    }
    assert!([1, before, on_device, on_host, after].is_sorted());
}
