//! Kernels that enqueue kernels.

use clutch_tests::cl::*;
use clutch_tests::{Queue, Session, create};

fn default_device_queue(cpu: &Session) -> Queue {
    let flags =
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
    // SAFETY: the list ends with 0, and the queue gets one owner.
    unsafe {
        Queue::from_raw(create(|code| {
            clCreateCommandQueueWithProperties(
                cpu.context.raw(),
                cpu.device,
                properties.as_ptr(),
                code,
            )
        }))
    }
}

#[test]
fn an_event_completes_after_its_commands_descendants() {
    const SOURCE: &str = "void grow(global int *count, int depth) {
            atomic_inc(count);
            if (depth > 0)
                enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(3), ^{ grow(count, depth - 1); });
        }
        kernel void k(global int *out) {
            queue_t queue = get_default_queue();
            clk_event_t gate = create_user_event(), grown;
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &gate, &grown, ^{ grow(out, 5); });
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(8, 8), 1, &grown, NULL,
                ^(local void *memory) {
                    local int *shared = memory;
                    shared[get_local_id(0)] = out[0];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    atomic_add(out + 1, shared[7 - get_local_id(0)]);
                }, 32u);
            set_user_event_status(gate, CL_COMPLETE);
            release_event(gate);
            release_event(grown);
        }";
    let cpu = Session::cpu();
    let _queue = default_device_queue(&cpu);
    let out = cpu.zeros::<i32>(2);
    cpu.run(&cpu.build(SOURCE, "-cl-std=CL3.0").kernel("k"), &[&out], &[1], None);
    assert_eq!(cpu.read::<i32>(&out), [364, 8 * 364]);
}

#[test]
fn a_child_that_can_never_start_fails_its_parent() {
    const SOURCE: &str = "kernel void k(global int *out) {
        clk_event_t never = create_user_event();
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &never, NULL, ^{ *out = 1; });
    }";
    let cpu = Session::cpu();
    let _queue = default_device_queue(&cpu);
    let (kernel, out) = (cpu.build(SOURCE, "-cl-std=CL3.0").kernel("k"), cpu.zeros::<i32>(1));
    kernel.set_arguments(&[&out]);
    assert!(cpu.enqueue(&kernel, None, &[1], None).unwrap().wait() < 0);
    assert_eq!(cpu.read::<i32>(&out), [0]);
}
