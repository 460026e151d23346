//! The harness itself: a child that hid a failure would make other tests pass.

use clutch_tests::{Child, in_child};

#[test]
fn a_child_has_its_own_environment_and_output() {
    let outcome = in_child(&[("GREETING", "hello")], || {
        println!("{}", std::env::var("GREETING").unwrap());
    });
    assert_eq!(outcome.stdout, "hello\n");
}

#[test]
fn each_child_runs_its_own_body_and_reports_failure() {
    let failing = Child::named("failing").run(|| panic!("on purpose"));
    let passing = Child::named("passing").run(|| eprint!("fine"));
    assert!(!failing.status.success() && failing.stderr.contains("on purpose"));
    assert_eq!(passing.success().stderr, "fine");
}
