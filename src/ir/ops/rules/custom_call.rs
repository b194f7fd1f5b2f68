//! The rule of custom calls.

use super::*;

pub fn custom_call(site: Site, call: &CustomCall) -> Result<Vec<Type>> {
    let (operands, results) = (site.operand_types(), site.declared);
    // A sole tuple stands for its members.
    let members = results.iter().exactly_one().ok().and_then(|ty| ty.tuple_members());
    match (&call.operand_layouts, &call.result_layouts) {
        (None, None) => {}
        (Some(operand_layouts), Some(result_layouts)) => {
            check_layouts(&operands, operand_layouts, "operand")?;
            check_layouts(members.as_deref().unwrap_or(results), result_layouts, "result")?;
        }
        _ => {
            return Err(invalid!(
                "it must give layouts for both its operands and its results, or for neither"
            ));
        }
    }
    let output = if let [sole] = results { *sole } else { Type::tuple(site.context, results) };
    for OutputAlias { output_path, operand, operand_path } in &call.aliases {
        let count = operands.len();
        require!(*operand < count, "an alias names operand {operand}, but there are {count}");
        let (from, to) = (
            part(operands[*operand], operand_path, "operand")?,
            part(output, output_path, "output")?,
        );
        require!(from == to, "an alias joins {from} of operand {operand} with {to} of the output");
    }
    if let Some(alias) = call.aliases.iter().duplicates_by(|alias| &alias.output_path).next() {
        return Err(invalid!("the output at {:?} has more than one alias", alias.output_path));
    }
    Ok(results.to_vec())
}

fn check_layouts(types: &[Type], layouts: &[Vec<usize>], name: &str) -> Result<()> {
    let (count, found) = (types.len(), layouts.len());
    require!(
        count == found,
        "the number of {name}s is {count}, but that of their layouts is {found}"
    );
    for (position, (ty, layout)) in types.iter().zip(layouts).enumerate() {
        require!(
            ty.tuple_members().is_none(),
            "{name} {position} is {ty}, which cannot have a layout"
        );
        let is_unranked = ty.dims().is_none() && ty.scalar() != *ty;
        let rank = ty.dims().map_or(0, |dims| dims.len());
        require!(
            is_unranked || layout.iter().copied().sorted().eq(0..rank),
            "the layout {layout:?} of {name} {position} is not an order of the axes of {ty}"
        );
    }
    Ok(())
}

fn part(whole: Type, path: &[usize], name: &str) -> Result<Type> {
    let part = path.iter().try_fold(whole, |ty, &index| ty.tuple_members()?.get(index).copied());
    part.ok_or_else(|| {
        invalid!("an alias names the part {path:?} of the {name} {whole}, which has none")
    })
}
