//! The `clutch` command: `devices`, `doctor`, `config`, `cache`, `run`, `bench` and `register`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use clutch_tests::cl::{CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use clutch_tests::{
    Outcome, Session, artifact, command, devices, icd_library, in_child, info, python, repository,
    run, scratch_dir,
};
use serde_json::{Value, json};

fn clutch(arguments: &[&str]) -> Command {
    let mut clutch = command(artifact("clutch"));
    clutch.args(arguments).env("CLUTCH_DRIVERS_ONLY", "cpu");
    clutch
}

#[track_caller]
fn json_of(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {outcome:#?}"))
}

/// The doctor's errors, as `subject: detail`. Each must come with a remedy.
#[track_caller]
fn errors_of(doctor: &mut Command) -> Vec<String> {
    let outcome = run(doctor);
    let report = json_of(&outcome);
    let sections = report["sections"].as_array().unwrap().iter();
    let findings = sections.flat_map(|section| section["findings"].as_array().unwrap());
    let errors: Vec<_> = findings.filter(|finding| finding["status"] == "error").collect();
    assert!(errors.iter().all(|error| error["remedy"].is_string()), "{errors:#?}");
    assert_eq!(outcome.status.success(), errors.is_empty(), "{outcome:#?}");
    let text = |error: &Value, field| error[field].as_str().unwrap().to_owned();
    errors.iter().map(|error| text(error, "subject") + ": " + &text(error, "detail")).collect()
}

/// A directory that holds the CPU driver.
fn with_cpu_driver(dir: &Path) -> &Path {
    std::os::unix::fs::symlink(artifact("libclutch_cpu.so"), dir.join("libclutch_cpu.so")).unwrap();
    dir
}

#[test]
fn devices_lists_what_the_api_reports() {
    let units = info!(u32, clGetDeviceInfo(Session::cpu().device, CL_DEVICE_MAX_COMPUTE_UNITS));
    let devices = json_of(&run(&mut clutch(&["devices", "--json"])).success());
    let cpu = &devices[0];
    assert_eq!(
        json!([cpu["type"], cpu["driver"], cpu["compute_units"]]),
        json!(["cpu", "cpu", units])
    );
    assert!(
        run(&mut clutch(&["devices"])).success().stdout.contains(cpu["name"].as_str().unwrap())
    );

    let none = run(clutch(&["devices", "--json"]).env("CLUTCH_CPU_ENABLED", "no")).success();
    assert_eq!(json_of(&none), json!([]));
}

#[test]
fn run_chooses_devices_and_lets_them_pose_as_gpus() {
    let listed = |options: &[&str]| {
        let mut outer = clutch(&["run"]);
        outer.args(options).arg(artifact("clutch")).args(["devices", "--json"]);
        let devices = json_of(&run(&mut outer).success());
        Value::from_iter(devices.as_array().unwrap().iter().map(|it| it["type"].clone()))
    };
    assert_eq!(listed(&["--device", "gpu"]), json!([]));
    assert_eq!(listed(&["--device", "gpu", "--device", "CPU"]), json!(["cpu"]));
    assert_eq!(listed(&["--device", "cpu", "--as-gpu"]), json!(["gpu"]));
}

#[test]
fn a_device_that_poses_as_a_gpu_is_found_under_both_types() {
    in_child(&[("CLUTCH_DRIVERS_ONLY", "cpu"), ("CLUTCH_DEVICES_AS_GPU", "cpu")], || {
        let gpus = devices(CL_DEVICE_TYPE_GPU);
        assert_eq!((gpus.len(), &gpus), (1, &devices(CL_DEVICE_TYPE_CPU)));
    });
}

#[test]
fn doctor_warns_of_a_name_or_pattern_that_matches_nothing() {
    let settings = [("CLUTCH_DEVICES_ONLY", "cpu, tesla"), ("CLUTCH_DRIVERS_ONLY", "CPU,cdua")];
    let output = run(clutch(&["doctor"]).envs(settings)).success().stdout;
    assert!(output.contains("devices.only: \"tesla\" matches nothing"), "{output}");
    assert!(output.contains("drivers.only: \"cdua\" matches nothing"), "{output}");
    assert!(output.ends_with("Errors: 0. Warnings: 2.\n"), "{output}");
}

#[test]
fn doctor_passes_a_sound_build() {
    let output = run(&mut clutch(&["doctor"])).success().stdout;
    assert!(output.contains("built and ran a kernel"), "{output}");
    assert!(output.ends_with("Errors: 0. Warnings: 0.\n"), "{output}");
}

#[test]
fn doctor_looks_through_the_loader_of_a_program_or_a_python() {
    let nothing = scratch_dir();
    for program in [Path::new("clinfo"), &python()] {
        let mut doctor = clutch(&["doctor", "--json"]);
        assert_eq!(errors_of(doctor.arg(program)), [""; 0]);
        let errors = errors_of(doctor.env("OCL_ICD_VENDORS", nothing.path()));
        assert!(matches!(&errors[..], [one] if one.ends_with("lists nothing")), "{errors:#?}");
        // PyOpenCL's wheel has a loader of its own.
        assert_eq!(errors[0].contains("pyopencl/"), program == python(), "{errors:#?}");
    }
}

#[test]
fn run_shows_python_the_platform_once() {
    let check = repository().join("tests/pyopencl_check.py");
    run(clutch(&["run"]).arg(python()).arg(check)).success();
}

#[test]
fn doctor_names_each_bad_file_and_setting() {
    let (dir, open_dir) = (scratch_dir(), scratch_dir());
    fs::set_permissions(&open_dir, fs::Permissions::from_mode(0o777)).unwrap();
    fs::write(dir.path().join("libclutch_junk.so"), "not a library").unwrap();
    let config = dir.path().join("config.toml");
    fs::write(&config, "[cpu]\nthraeds = 1\n").unwrap();
    let path = std::env::join_paths([with_cpu_driver(dir.path()), open_dir.path()]).unwrap();

    let mut doctor = clutch(&["doctor", "--json"]);
    doctor
        .env_remove("CLUTCH_DRIVERS_ONLY")
        .env("CLUTCH_DRIVER_PATH", path)
        .env("CLUTCH_CONFIG", &config);
    let errors = errors_of(&mut doctor);
    let [setting, directory, junk] = &errors[..] else { panic!("{errors:#?}") };
    let mistake = "2: unknown setting `cpu.thraeds`; did you mean `cpu.threads`?";
    assert_eq!(*setting, format!("{}:{mistake}", config.display()));
    assert!(directory.starts_with(open_dir.path().to_str().unwrap()), "{directory}");
    assert!(junk.contains("libclutch_junk.so: skipped"), "{junk}");
}

#[test]
fn doctor_finds_a_broken_compiler_behind_a_warm_cache() {
    assert_eq!(errors_of(&mut clutch(&["doctor", "--json"])), [""; 0]);
    let errors = errors_of(clutch(&["doctor", "--json"]).env("CLUTCH_COMPILER_PATH", "/bin/false"));
    assert!(matches!(&errors[..], [device] if device.contains("compiler")), "{errors:#?}");
}

#[test]
fn config_shows_values_with_their_origins() {
    let dir = scratch_dir();
    let file = dir.path().join("my settings.toml");
    fs::write(&file, "\u{feff}[cache]\r\nsize = \"2 MiB\"\r\n[cpu]\r\nthreads = 3\r\n").unwrap();
    let mut config = clutch(&["config", "--json"]);
    let report =
        json_of(&run(config.env("CLUTCH_CONFIG", &file).env("CLUTCH_CPU_THREADS", "1")).success());
    let size = json!({"value": "2097152", "origin": format!("{}:2", file.display())});
    assert_eq!(report["settings"]["cache.size"], size);
    assert_eq!(
        report["settings"]["cpu.threads"],
        json!({"value": "1", "origin": "CLUTCH_CPU_THREADS"})
    );
}

/// A short program that builds and runs a kernel.
const SMALL_BENCH: [&str; 5] = ["bench", "--no-peers", "--rounds=0", "--scale=0.001", "median"];

#[test]
fn cache_clears_its_entries_and_nothing_else() {
    let dir = scratch_dir();
    let in_dir =
        |arguments: &[&str]| run(clutch(arguments).env("CLUTCH_CACHE_DIR", dir.path())).success();
    let entries = || json_of(&in_dir(&["cache", "--json"]))["entries"].as_u64().unwrap();
    assert_eq!(entries(), 0);
    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    in_dir(&SMALL_BENCH);
    // The compiler commits the last entries after the program has ended.
    let has_pending = || {
        fs::read_dir(&dir)
            .unwrap()
            .any(|file| file.unwrap().path().extension().is_some_and(|e| e == "new"))
    };
    (0..600)
        .take_while(|_| has_pending())
        .for_each(|_| std::thread::sleep(std::time::Duration::from_millis(50)));

    let before = entries();
    assert!(before > 0);
    assert!(in_dir(&["cache", "clear"]).stdout.starts_with(&format!("Removed {before} entries")));
    assert_eq!(entries(), 0);
    assert_eq!(fs::read_to_string(dir.path().join("notes.txt")).unwrap(), "mine");
}

#[test]
fn run_passes_arguments_and_the_exit_status_on() {
    for options in [&["run", "--check"][..], &["run", "--check", "--profile", "--"]] {
        let outcome =
            run(clutch(options).args(["sh", "-c", "echo $CLUTCH_CHECK $0; exit 7", "--profile"]));
        assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(7), "1 --profile\n"));
    }
    let missing = run(&mut clutch(&["run", "no-such-program"]));
    assert!(!missing.status.success() && missing.stderr.contains("cannot run no-such-program"));
}

#[test]
fn run_profile_counts_a_kernel() {
    let profile = run(clutch(&["run", "--profile"]).arg(artifact("clutch")).args(SMALL_BENCH))
        .success()
        .stderr;
    let row = |kind| {
        profile.lines().find(|line| line.starts_with(kind)).unwrap_or_else(|| panic!("{profile}"))
    };
    let kernel: Vec<_> = row("kernel").split_whitespace().collect();
    assert_eq!((kernel[1], kernel[kernel.len() - 3]), ("median", "1"), "{profile}");
    assert!(row("transfer").ends_with("iB"), "{profile}");
}

#[test]
fn every_benchmark_is_correct() {
    let outcome =
        run(&mut clutch(&["bench", "--no-peers", "--rounds=0", "--scale=0.002"])).success();
    assert_eq!(outcome.stdout.lines().filter(|line| line.ends_with(" correct")).count(), 27);
}

#[test]
fn bench_measures_every_overhead() {
    let options = ["bench", "--overheads", "--no-peers", "--rounds=0", "--scale=0.001"];
    let table = run(&mut clutch(&options)).success().stdout;
    assert_eq!(table.lines().filter(|line| line.ends_with(" correct")).count(), 10, "{table}");
}

#[test]
fn bench_divides_the_peers_time_by_ours_and_keeps_the_held_out_set_apart() {
    let peer = format!("--peer=twin={}", icd_library().display());
    let options = ["bench", "--json", "--rounds=1", "--scale=0.001", &peer, "crc32", "text_search"];
    let report = json_of(&run(&mut clutch(&options)).success());
    assert_eq!(report["platforms"][1]["name"], "twin");
    for (index, mean) in ["geometric_mean", "held_out_geometric_mean"].into_iter().enumerate() {
        let row = &report["workloads"][index];
        let [ours, peers] = [0, 1].map(|index| row["results"][index]["seconds"].as_f64().unwrap());
        assert_eq!(row["held_out"], index == 1);
        assert!((report[mean].as_f64().unwrap() * ours / peers - 1.0).abs() < 1e-9);
    }
}

#[test]
fn register_makes_the_loader_find_clutch() {
    let dir = scratch_dir();
    let vendors = dir.path().join("vendors");
    let listed = || run(command("clinfo").arg("--list").env("OCL_ICD_VENDORS", &vendors)).stdout;
    run(clutch(&["register", "--vendors"]).arg(&vendors)).success();
    assert!(listed().starts_with("Platform #0: Clutch\n"));
    run(clutch(&["register", "--remove", "--vendors"]).arg(&vendors)).success();
    assert_eq!(listed(), "");
}
