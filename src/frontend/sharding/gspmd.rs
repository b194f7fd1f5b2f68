//! GSPMD's shardings, as in HLO's `sharding=` and in `mhlo.sharding`.

use itertools::{Itertools, izip};

use super::{Annotation, Stated};
use crate::frontend::mesh::{self, Mesh};
use crate::frontend::scanner::Scanner;
use crate::types::{Result, Sharding};

/// One sharding, or one for each leaf of a tuple.
pub fn shardings(text: &str) -> Result<Vec<Stated>> {
    leaves(text)?.into_iter().map(|leaf| sharding(&mut Scanner::new(leaf, ""))).collect()
}

/// The text of each.
pub fn leaves(text: &str) -> Result<Vec<&str>> {
    let (mut scanner, mut inside) = (Scanner::new(text, ""), Scanner::new(text, ""));
    match inside.eat("{") && (inside.sees("{") || inside.sees("}")) {
        true => scanner.list("{}", Scanner::opaque),
        false => Ok(vec![text]),
    }
}

/// `{devices=[2,1,2]<=[2,2]T(1,0) last_tile_dim_replicate}`. Metadata may follow, and is not read.
fn sharding(scanner: &mut Scanner) -> Result<Stated> {
    scanner.expect("{")?;
    let start = *scanner;
    match scanner.word()? {
        "replicated" => return Ok(Stated::Replicated),
        "manual" => return Ok(Stated::Manual),
        "unknown" => return Ok(Stated::Unknown),
        "maximal" => return scanner.expect("device=").and(scanner.integer()).map(Stated::Maximal),
        "devices" => scanner.expect("=")?,
        _ => return Err(start.expected("a sharding, such as `replicated` or `devices=…`")),
    }
    let tiles = scanner.list("[]", Scanner::integer)?;
    let mut ids = if scanner.eat("<=") { mesh::iota(scanner)? } else { vec![scanner.integer()?] };
    while scanner.eat(",") {
        ids.push(scanner.integer()?);
    }
    let subgroups = match () {
        _ if scanner.eat("last_tile_dim_replicate") => vec!["replicated"],
        _ if scanner.eat("last_tile_dims=") => scanner.list("{}", Scanner::word)?,
        _ => Vec::new(),
    };
    let rank = tiles.len().checked_sub(subgroups.len());
    let rank = rank.ok_or_else(|| start.expected("a size for each of the last dimensions"))?;
    let axes = tiles.iter().enumerate().map(|(dim, &size)| (dim.to_string(), size));
    let mesh = Mesh::new(axes.collect(), Some(ids))?;
    let mut dims = mesh.whole_axes();
    let rest = izip!(dims.split_off(rank), subgroups);
    let unreduced = rest.filter(|it| it.1 == "unreduced").flat_map(|it| it.0).collect_vec();
    let sharding = Sharding { dims, unreduced, order: mesh.order().into(), ..Sharding::default() };
    let annotation = Annotation::closed(sharding.normalized());
    Ok(Stated::Tiled {
        annotation: Box::new(annotation),
        devices: mesh.devices(),
        axes: mesh.whole_axes(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Sharding {
        match shardings(text).unwrap().remove(0) {
            Stated::Tiled { annotation, .. } => annotation.sharding,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_order_of_devices_becomes_axes_where_it_can() {
        let transposed = read("{devices=[2,2]<=[2,2]T(1,0)}");
        assert_eq!(transposed.dims, [[(2, 1).into()], [(2, 2).into()]]);
        assert_eq!(read("{{devices=[2,2]0,2,1,3}, {replicated}}"), transposed);
        assert_eq!(read("{devices=[4]0,3,1,2}").part_of(3), (vec![1], 0));
        assert_eq!(read("{devices=[2,2]<=[4] last_tile_dim_replicate}").parts(), [2]);
        assert!(shardings("{devices=[2,2]0,1,2,2}").is_err());
    }
}
