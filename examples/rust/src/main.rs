//! Conway's Game of Life on a torus, with the `opencl3` crate.
//!
//! ```text
//! clutch run -- cargo run --manifest-path examples/rust/Cargo.toml
//! ```

use std::error::Error;
use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_DEFAULT, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str = "
kernel void generation(global const uchar *now, global uchar *next) {
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    int around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            around += now[(y + dy + side) % side * side + (x + dx + side) % side];
    next[y * side + x] = around == 3 || (around == 4 && now[y * side + x]);
}";

const SIDE: usize = 64;
const GENERATIONS: usize = 100;

/// A board with one glider, moved this many cells down and to the right.
fn glider(distance: usize) -> Vec<u8> {
    let mut board = vec![0; SIDE * SIDE];
    for (x, y) in [(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)] {
        board[(y + distance) % SIDE * SIDE + (x + distance) % SIDE] = 1;
    }
    board
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_DEFAULT)?.first().ok_or("no device")?);
    println!("Device: {}", device.name()?);
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default_with_properties(&context, 0, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "generation")?;

    let mut board = glider(0);
    // SAFETY: the buffers hold a board each, the kernel stays inside them, and the transfers block.
    unsafe {
        let buffer = || Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, SIDE * SIDE, null_mut());
        let (mut now, mut next) = (buffer()?, buffer()?);
        queue.enqueue_write_buffer(&mut now, CL_BLOCKING, 0, &board, &[])?;
        for _ in 0..GENERATIONS {
            ExecuteKernel::new(&kernel)
                .set_arg(&now)
                .set_arg(&next)
                .set_global_work_sizes(&[SIDE, SIDE])
                .enqueue_nd_range(&queue)?;
            std::mem::swap(&mut now, &mut next);
        }
        queue.enqueue_read_buffer(&now, CL_BLOCKING, 0, &mut board, &[])?;
    }

    // A glider moves one cell in four generations.
    let distance = GENERATIONS / 4;
    if board != glider(distance) {
        return Err("the glider is not where it should be".into());
    }
    println!("The glider moved {distance} cells: correct");
    Ok(())
}
