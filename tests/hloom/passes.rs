//! Snapshots of what `hloom-opt` makes of each file in `tests/passes`.
//!
//! A file goes through the pass that its folder names, or through the flags in a first line such as
//! `// passes: --expand --simplify`. An error is a snapshot too, but only one that the file
//! expects, with `// error below` on the line before.

use std::fs;

use itertools::Itertools;

use crate::support::{hloom_opt, text};

/// The line of each error, if it has one.
fn error_lines(errors: &str) -> Vec<Option<usize>> {
    let places = errors.lines().filter_map(|line| Some(line.split_once("error: ")?.0));
    places.map(|place| place.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()).collect()
}

#[test]
fn snapshots() {
    insta::glob!("../passes", "*/*.{mlir,hlo}", |path| {
        let folder = path.parent().and_then(|folder| folder.file_name()).unwrap().display();
        let (source, own_flag) = (fs::read_to_string(path).unwrap(), format!("--{folder}"));
        let first_line = source.lines().next().unwrap_or_default();
        let flags = first_line.strip_prefix("// passes:").unwrap_or(&own_flag);

        let output = hloom_opt(flags.split_whitespace(), source.as_bytes());
        let errors = text(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {errors}", path.display());
        let is_expected = |line: &str| line.trim() == "// error below";
        let expected = source.lines().positions(is_expected).map(|at| Some(at + 2)).collect_vec();
        assert_eq!(error_lines(&errors), expected, "errors in {}: {errors}", path.display());
        assert_eq!(output.status.success(), expected.is_empty(), "{}", path.display());

        insta::with_settings!({
            snapshot_path => format!("../../snapshots/{folder}"),
            snapshot_suffix => "",
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            let name = path.file_stem().unwrap().to_string_lossy();
            insta::assert_snapshot!(name.as_ref(), errors + &text(&output.stdout));
        });
    });
}
