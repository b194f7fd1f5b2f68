//! The three ways in which HLO writes replica groups.

use crate::frontend::mesh::{AxisRef, Mesh, iota};
use crate::frontend::scanner::Scanner;
use crate::types::Result;

/// `{{0,1},{2,3}}`, `[2,2]<=[2,2]T(1,0)` or `mesh['x'=2,'y'=2] {'x'}`.
pub fn read(scanner: &mut Scanner) -> Result<Vec<Vec<i64>>> {
    let start = *scanner;
    if scanner.sees("{") {
        return scanner.list("{}", |group| group.list("{}", Scanner::integer));
    }
    if scanner.sees("mesh") {
        let (mesh, axes) = (mesh(scanner)?, scanner.list("{}", axis_ref)?);
        return mesh.groups(&axes).ok_or_else(|| start.expected("distinct axes of the mesh"));
    }
    let shape = scanner.list("[]", Scanner::index)?;
    scanner.expect("<=")?;
    let ids = iota(scanner)?;
    match shape[..] {
        [count, size] if count.checked_mul(size) == Some(ids.len()) => {
            Ok(ids.chunks(size).map(<[i64]>::to_vec).collect())
        }
        _ => Err(start.expected("replica groups whose shapes agree")),
    }
}

/// `mesh['x'=2,'y'=2]`, perhaps with `, device_ids=(0,2,1,3)` or `, device_ids=([2,2]T(1,0))`.
pub fn mesh(scanner: &mut Scanner) -> Result<Mesh> {
    let start = *scanner;
    scanner.expect("mesh")?;
    let axes = scanner.list("[]", |axis| {
        let name = axis_name(axis)?;
        axis.expect("=")?;
        Ok((name, axis.integer()?))
    })?;
    let ids = scanner.eat(",").then(|| {
        scanner.expect("device_ids=")?;
        if !scanner.sees("([") {
            return scanner.list("()", Scanner::integer);
        }
        scanner.expect("(")?;
        let ids = iota(scanner)?;
        scanner.expect(")").map(|()| ids)
    });
    Mesh::new(axes, ids.transpose()?).map_err(|error| start.blame(error))
}

/// `'x'`, or a part of it as `'x':(1)2`.
fn axis_ref(scanner: &mut Scanner) -> Result<AxisRef> {
    AxisRef::read(&axis_name(scanner)?, scanner)
}

fn axis_name(scanner: &mut Scanner) -> Result<String> {
    scanner.expect("'")?;
    let name = scanner.word()?.into();
    scanner.expect("'").map(|()| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(text: &str) -> Result<Vec<Vec<i64>>> {
        read(&mut Scanner::new(text, "groups"))
    }

    #[test]
    fn iota_groups_are_transposed_ids() {
        assert_eq!(groups("[2,3]<=[6]").unwrap(), [[0, 1, 2], [3, 4, 5]]);
        assert_eq!(groups("[3,2]<=[2,3]T(1,0)").unwrap(), [[0, 3], [1, 4], [2, 5]]);
        assert!(groups("[2,2]<=[6]").is_err());
    }

    #[test]
    fn mesh_groups_differ_along_their_axes() {
        assert_eq!(groups("mesh['x'=2,'y'=3] {'x'}").unwrap(), [[0, 3], [1, 4], [2, 5]]);
        assert_eq!(groups("mesh['x'=4] {'x':(1)2}").unwrap(), [[0, 2], [1, 3]]);
        for ids in ["0,2,1,3", "[2,2]T(1,0)"] {
            let text = format!("mesh['x'=2,'y'=2], device_ids=({ids}) {{'y'}}");
            assert_eq!(groups(&text).unwrap(), [[0, 2], [1, 3]]);
        }
        assert!(groups("mesh['x'=2] {'y'}").is_err());
    }
}
