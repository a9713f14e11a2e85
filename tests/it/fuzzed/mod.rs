//! Runs the fuzzer's checks on its seeds, which include every input that once made one fail.

mod checks;

use crate::support::project_path;

fn check_seeds(target: &str, check: fn(&[u8])) {
    let seeds = std::fs::read_dir(project_path(".fuzz/seeds").join(target)).unwrap();
    for seed in seeds.map(|entry| entry.unwrap().path()) {
        println!("{}", seed.display());
        check(&std::fs::read(seed).unwrap());
    }
}

#[test]
fn every_seed_passes_its_check() {
    check_seeds("source", checks::source);
    check_seeds("text", checks::text);
    check_seeds("reply", checks::reply);
    check_seeds("hook_input", checks::hook_input);
    check_seeds("marker", checks::marker);
}
