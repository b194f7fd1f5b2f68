//! Snapshots of what `hloom-opt` makes of each file in `tests/passes`.
//!
//! A file goes through the pass that its folder names, or through the flags in a first line such as
//! `// passes: --expand --simplify`. An error is a snapshot too.

use std::fs;

use crate::support::{hloom_opt, text};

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
