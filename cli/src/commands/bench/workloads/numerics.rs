//! Finance, machine learning and linear systems.

use super::super::workload::{Workload, int};

pub fn binomial_tree(w: &mut Workload) {
    const STEPS: usize = 255;
    let count = w.size(512, 1, 1);
    let volatilities = w.random(count, 0.1..0.5f32);
    let strikes = w.random(count, 0.8..1.2f32);
    let price = |(&volatility, &strike): (&f32, &f32)| {
        let (up, growth) =
            ((f64::from(volatility) / (STEPS as f64).sqrt()).exp(), (0.05 / STEPS as f64).exp());
        let chance = (growth - 1.0 / up) / (up - 1.0 / up);
        let payoffs: Vec<_> =
            (-(STEPS as i32)..=STEPS as i32).map(|k| f64::from(strike) - up.powi(k)).collect();
        let mut values: Vec<_> = payoffs.iter().step_by(2).map(|payoff| payoff.max(0.0)).collect();
        for step in (0..STEPS).rev() {
            for node in 0..=step {
                let held = (chance * values[node + 1] + (1.0 - chance) * values[node]) / growth;
                values[node] = held.max(payoffs[STEPS - step + 2 * node]);
            }
        }
        values[0] as f32
    };
    let prices = w.output_within(1e-3, volatilities.iter().zip(&strikes).map(price));
    let arguments = [w.input(&volatilities), w.input(&strikes), prices];
    w.launch("american_put", &[count * (STEPS + 1)], &[STEPS + 1], &arguments);
}

pub fn layer_norm(w: &mut Workload) {
    const WIDTH: usize = 768;
    let rows = w.size(2048, 1, 1);
    let (x, gain, bias) = (
        w.random(rows * WIDTH, -2.0..3.0f32),
        w.random(WIDTH, 0.5..1.5f32),
        w.random(WIDTH, -1.0..1.0f32),
    );
    let mut expected = Vec::new();
    for row in x.chunks(WIDTH) {
        let mean = row.iter().sum::<f32>() / WIDTH as f32;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / WIDTH as f32;
        expected.extend((0..WIDTH).map(|i| {
            let y = (row[i] - mean) / (variance + 1e-5).sqrt() * gain[i] + bias[i];
            0.5 * y * (1.0 + (0.797_884_6 * (y + 0.044_715 * y * y * y)).tanh())
        }));
    }
    let arguments =
        [w.input(&x), w.input(&gain), w.input(&bias), int(WIDTH), w.output_within(1e-4, expected)];
    w.launch("layer_norm_gelu", &[rows * 128], &[128], &arguments);
}

pub fn tridiagonal(w: &mut Workload) {
    const LENGTH: usize = 128;
    let systems = w.size(4096, 1, 64);
    let count = systems * LENGTH;
    let (beside, diagonal) = (w.random(count, -1.0..1.0f64), w.random(count, 3.0..4.0f64));
    // The right-hand side is made from the solution.
    let solution = w.random(count, -1.0..1.0f64);
    let right_side: Vec<_> = (0..count)
        .map(|i| {
            let before = i.checked_sub(systems).map_or(0.0, |j| beside[j] * solution[j]);
            before
                + diagonal[i] * solution[i]
                + solution.get(i + systems).map_or(0.0, |x| beside[i] * x)
        })
        .collect();
    let (factors, solution) = (w.scratch::<f64>(count), w.output_within(1e-12, solution));
    let arguments = [
        w.input(&beside),
        w.input(&diagonal),
        w.input(&right_side),
        int(LENGTH),
        factors,
        solution,
    ];
    w.launch("solve", &[systems], &[64], &arguments);
}
