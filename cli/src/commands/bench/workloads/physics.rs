//! Fluids and particles.

use super::super::workload::{Workload, int};
use crate::probe::Argument::Float;

pub fn lattice_boltzmann(w: &mut Workload) {
    const OMEGA: f32 = 1.7;
    const X: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
    const Y: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
    const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
    let side = w.size(704, 2, 64);
    let cells = side * side;
    let before = w.random(9 * cells, 0.05..0.15f32);
    let walls: Vec<_> = w.random(cells, 0..20).iter().map(|&draw| u8::from(draw == 0)).collect();

    let mut after = vec![0.0; 9 * cells];
    for cell in 0..cells {
        let from = |at: usize, step: i32| (at as i32 - step).rem_euclid(side as i32) as usize;
        let f: [f32; 9] = std::array::from_fn(|i| {
            before[i * cells + from(cell / side, Y[i]) * side + from(cell % side, X[i])]
        });
        let density: f32 = f.iter().sum();
        let [u, v] =
            [X, Y].map(|axis| (0..9).map(|i| f[i] * axis[i] as f32).sum::<f32>() / density);
        for i in 0..9 {
            let weight = 4.0 / 9.0 / 4f32.powi(X[i].abs() + Y[i].abs());
            let along = 3.0 * (X[i] as f32 * u + Y[i] as f32 * v);
            let settled =
                weight * density * (1.0 + along + 0.5 * along * along - 1.5 * (u * u + v * v));
            after[i * cells + cell] =
                if walls[cell] == 1 { f[OPPOSITE[i]] } else { f[i] + OMEGA * (settled - f[i]) };
        }
    }
    let arguments =
        [w.input(&before), w.input(&walls), int(side), Float(OMEGA), w.output_within(1e-5, after)];
    w.launch("stream_and_collide", &[side, side], &[64, 1], &arguments);
}

pub fn lennard_jones(w: &mut Workload) {
    const NEIGHBOURS: usize = 64;
    const ROW: usize = 32;
    // Coordinates are sixteenths, so that no rounding decides whether a pair is within the cutoff.
    const CUTOFF_SQUARED: f32 = 9.0;
    let atoms = w.size(49_152, 1, ROW * ROW);
    let jitter = w.random(4 * atoms, -2..=2);
    let positions: Vec<[f32; 4]> = (0..atoms)
        .map(|atom| {
            let site = [atom % ROW, atom / ROW % ROW, atom / ROW / ROW, 0];
            std::array::from_fn(|axis| {
                site[axis] as f32 * 1.25 + jitter[4 * atom + axis] as f32 / 16.0
            })
        })
        .collect();
    let offsets = w.random(NEIGHBOURS * atoms, 0..125);
    let neighbour = |(entry, &draw): (usize, &usize)| {
        let (atom, [x, y, z]) = (entry % atoms, [draw % 5, draw / 5 % 5, draw / 25]);
        let other =
            (atom + 4 * atoms + x + y * ROW + z * ROW * ROW - 2 * (1 + ROW + ROW * ROW)) % atoms;
        (if other == atom { (atom + 1) % atoms } else { other }) as u32
    };
    let lists: Vec<_> = offsets.iter().enumerate().map(neighbour).collect();

    let mut forces = vec![[0.0f32; 4]; atoms];
    for (entry, &other) in lists.iter().enumerate() {
        let atom = entry % atoms;
        let apart = [0, 1, 2].map(|axis| positions[atom][axis] - positions[other as usize][axis]);
        let squared: f32 = apart.iter().map(|d| d * d).sum();
        if squared < CUTOFF_SQUARED {
            let strength = (48.0 * squared.powi(-6) - 24.0 * squared.powi(-3)) / squared;
            (0..3).for_each(|axis| forces[atom][axis] += strength * apart[axis]);
        }
    }
    let forces = w.output_within(1e-3, forces.into_flattened());
    let arguments =
        [w.input(&positions), w.input(&lists), int(NEIGHBOURS), Float(CUTOFF_SQUARED), forces];
    w.launch("forces", &[atoms], &[128], &arguments);
}

pub fn deposit(w: &mut Workload) {
    const SIDE: usize = 256;
    let count = w.size(262_144, 1, 256);
    let positions = w.random(2 * count, 0.0..(SIDE - 1) as f32);
    let mut charges = vec![0u32; SIDE * SIDE];
    for position in positions.chunks(2) {
        let [x, y] = [position[0], position[1]].map(|at| (at * 64.0) as usize);
        for (dx, dy) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
            let share = |at: usize, step| if step == 1 { at % 64 } else { 64 - at % 64 };
            charges[(y / 64 + dy) * SIDE + x / 64 + dx] += (share(x, dx) * share(y, dy)) as u32;
        }
    }
    let (positions, charges) = (w.input(&positions), w.output(charges));
    w.launch("clear", &[SIDE * SIDE], &[], &[charges]);
    w.launch("deposit", &[count], &[256], &[positions, int(SIDE), charges]);
}
