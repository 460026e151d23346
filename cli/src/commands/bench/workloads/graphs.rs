//! Searches in graphs.

use std::collections::VecDeque;

use super::super::workload::{Workload, int};

pub fn floyd_warshall(w: &mut Workload) {
    let n = w.size(384, 3, 16);
    let weights = w.random(n * n, 1..1000u32);
    let mut distances = weights.clone();
    for via in 0..n {
        for at in 0..n * n {
            let detour = distances[at / n * n + via] + distances[via * n + at % n];
            distances[at] = distances[at].min(detour);
        }
    }
    let (weights, distances) = (w.input(&weights), w.output(distances));
    w.launch("start", &[n * n], &[], &[weights, distances]);
    for via in 0..n {
        w.launch("relax", &[n, n], &[16, 16], &[distances, int(n), int(via)]);
    }
}

pub fn breadth_first(w: &mut Workload) {
    let nodes = w.size(262_144, 1, 256);
    let mut starts = vec![0];
    for degree in w.random(nodes, 2..12u32) {
        starts.push(starts[starts.len() - 1] + degree);
    }
    let edges = w.random(starts[nodes] as usize, 0..nodes as u32);

    let (mut levels, mut frontier) = (vec![-1; nodes], VecDeque::from([0]));
    levels[0] = 0;
    while let Some(node) = frontier.pop_front() {
        for &next in &edges[starts[node] as usize..starts[node + 1] as usize] {
            if levels[next as usize] < 0 {
                levels[next as usize] = levels[node] + 1;
                frontier.push_back(next as usize);
            }
        }
    }
    let depth = levels.iter().copied().max().unwrap_or(0) as usize;
    let (starts, edges, levels) = (w.input(&starts), w.input(&edges), w.output::<i32>(levels));
    w.launch("start", &[nodes], &[256], &[levels]);
    for level in 0..=depth {
        w.launch("expand", &[nodes], &[256], &[starts, edges, levels, int(nodes), int(level)]);
    }
}
