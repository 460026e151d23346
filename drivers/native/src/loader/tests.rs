use std::process::Command;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

const SOURCE: &str = "
    extern int twice(int);
    static const int primes[] = { 2, 3, 5, 7 };
    static const char *const words[] = { \"zero\", \"one\" };
    static int calls;
    int (*volatile indirect)(int);
    int entry(int i) { indirect = twice; return twice(primes[i]) + indirect(words[i & 1][0]) + ++calls; }";

extern "C" fn twice(value: i32) -> i32 {
    2 * value
}

fn imports(name: &str) -> Option<usize> {
    (name == "twice").then_some(twice as *const () as usize)
}

fn object() -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.c"), SOURCE).unwrap();
    let arguments = ["-c", "-g", "-O1", "-fPIC", "-fno-stack-protector", "a.c"];
    assert!(Command::new("cc").args(arguments).current_dir(&directory).status().unwrap().success());
    std::fs::read(directory.path().join("a.o")).unwrap()
}

#[test]
fn code_reaches_its_constants_variables_and_imports() {
    let file = object();
    let loaded = Loaded::new(&file, imports).unwrap();
    // SAFETY: that is the function's type in `SOURCE`.
    let entry: extern "C" fn(i32) -> i32 =
        unsafe { std::mem::transmute(loaded.function("entry").unwrap()) };
    assert_eq!(entry(3), 14 + 2 * i32::from(b'o') + 1);
    assert_eq!(entry(0), 4 + 2 * i32::from(b'z') + 2);
}

#[test]
fn an_unknown_import_is_named() {
    let error = Loaded::new(&object(), |_| None).err().unwrap();
    assert!(error.to_string().contains("`twice`"), "{error:?}");
}

/// `CLUTCH_FUZZ_ROUNDS` makes this a longer run.
#[test]
fn damaged_objects_are_loaded_or_refused() {
    let rounds = std::env::var("CLUTCH_FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let original = object();
    let mut random = SmallRng::seed_from_u64(7);
    let mut refused = 0u64;
    for _ in 0..rounds {
        let mut file = original.clone();
        for _ in 0..random.random_range(1..6) {
            let at = random.random_range(0..file.len() - 8);
            match random.random_range(0..3) {
                0 => file[at] = random.random(),
                1 => file[at] ^= 1 << random.random_range(0..8),
                _ => file[at & !7..][..8]
                    .copy_from_slice(&(u64::MAX >> random.random_range(0..64)).to_le_bytes()),
            }
        }
        if random.random_ratio(1, 20) {
            file.truncate(random.random_range(0..file.len()));
        }
        refused += u64::from(Loaded::new(&file, imports).is_err());
    }
    assert!(refused > rounds / 20 && refused < rounds, "{refused} of {rounds} refused");
}
