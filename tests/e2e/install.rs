//! The script behind `make install` and `make uninstall`, on the build under test.

use std::fs;
use std::path::Path;

use clutch_tests::{Outcome, build_dir, command, repository, run, scratch_dir};

fn install(prefix: &Path, argument: &Path) -> Outcome {
    let mut script = command(repository().join("packaging/install"));
    script
        .env("PREFIX", prefix)
        .env("VENDORS", prefix.join("etc/OpenCL/vendors"))
        .env("DESTDIR", "");
    run(script.arg(argument))
}

#[test]
fn an_install_works_where_it_is_moved_and_leaves_nothing_behind() {
    let dir = scratch_dir();
    let (prefix, moved) = (dir.path().join("my programs"), dir.path().join("moved"));
    fs::create_dir_all(prefix.join("bin")).unwrap();
    fs::write(prefix.join("bin/other"), "").unwrap();
    install(&prefix, &build_dir()).success();

    let mut doctor = command(prefix.join("bin/clutch"));
    let output =
        run(doctor.arg("doctor").env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors")))
            .success()
            .stdout;
    assert!(output.ends_with("Errors: 0. Warnings: 0.\n"), "{output}");
    assert!(!output.contains(build_dir().to_str().unwrap()), "{output}");
    assert!(prefix.join("share/man/man1/clutch-doctor.1.gz").exists());
    let completions =
        fs::read_to_string(prefix.join("share/bash-completion/completions/clutch")).unwrap();
    assert!(completions.contains("--profile") && !completions.contains("internal"));

    fs::rename(&prefix, &moved).unwrap();
    let listing =
        run(command(moved.join("bin/clutch")).args(["run", "clinfo", "--list"])).success();
    assert!(listing.stdout.contains("Device #0"), "{}", listing.stdout);
    let mut pkg_config = command("pkg-config");
    pkg_config.env("PKG_CONFIG_PATH", moved.join("share/pkgconfig"));
    let include = run(pkg_config.args(["--variable=includedir", "clutch-driver"])).success().stdout;
    assert!(Path::new(include.trim()).join("clutch_driver.h").exists());
    fs::rename(&moved, &prefix).unwrap();

    install(&prefix, Path::new("--remove")).success();
    let left = run(command("find").arg(".").current_dir(&prefix)).success().stdout;
    assert_eq!(left, ".\n./bin\n./bin/other\n");
    assert!(install(&prefix, Path::new("--remove")).stderr.contains("is not installed"));
}
