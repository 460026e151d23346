//! The tutorial of `docs/drivers.md`, followed to the letter.

use std::fs;

use clutch_tests::*;

use super::*;

/// Its code blocks, each with its language.
fn blocks() -> Vec<(String, String)> {
    let page = fs::read_to_string(repository().join("docs/drivers.md")).unwrap();
    let tutorial = page.split("\n## ").find(|section| section.starts_with("Tutorial")).unwrap();
    let blocks =
        tutorial.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, code)| (language.to_owned(), code.to_owned())).collect()
}

#[test]
fn the_tutorial_makes_a_driver_that_compiles() {
    let dir = scratch_dir();
    if !is_child() {
        // They share their dependencies, which are built once.
        accelerator();
        let source = repository().join("examples/drivers/accelerator/src");
        let sample =
            ["lib.rs", "queue.rs"].map(|it| fs::read_to_string(source.join(it)).unwrap()).concat();
        let (mut script, mut expected) = (String::new(), String::new());
        for (language, code) in blocks() {
            match language.as_str() {
                "sh" => script += &code,
                "diff" => script += &format!("patch -p0 <<'END'\n{code}END\n"),
                "text" => expected += &code,
                _ => assert!(
                    code.lines().all(|line| sample.contains(line.trim())),
                    "not the sample's:\n{code}"
                ),
            }
        }
        let path = std::env::join_paths(
            [build_dir()]
                .into_iter()
                .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        );
        let mut shell = command("sh");
        shell
            .current_dir(dir.path())
            .args(["-ec", &script])
            .env("CLUTCH_SOURCE", repository())
            .env("PATH", path.unwrap());
        shell
            .env("CARGO_BUILD_BUILD_DIR", outside_build_dir())
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_NET_OFFLINE", "true")
            .env_remove("CARGO_TARGET_DIR");
        let output = run(&mut shell).success().stdout;
        assert!(expected.lines().all(|line| output.contains(line)), "{output}");
    }
    let body = || {
        let session = Session::on(device_named("Tally"));
        let in_double = "kernel void f(global double *p) { *p = 1; }";
        assert_eq!(session.try_build(in_double, "").unwrap_err().0, cl::CL_BUILD_PROGRAM_FAILURE);
        let source =
            "kernel void square(global uint *p) { p[get_global_id(0)] *= p[get_global_id(0)]; }";
        let numbers = session.buffer(&[1u32, 2, 3]);
        session.run(&session.kernel(source, "square"), &[&numbers], &[3], None);
        assert_eq!(session.read::<u32>(&numbers), [1, 4, 9]);
    };
    Child::named("tally")
        .env("CLUTCH_DRIVER_PATH", dir.path().join("tally/target/debug"))
        .run(body)
        .success();
}
