//! The rules of control flow, tuples, tokens and transfers.

use super::*;
use crate::ir::Attr;

/// `types`, which must be tensors or tokens.
pub fn flat(types: Vec<Type>, name: &str) -> Result<Vec<Type>> {
    for (position, &ty) in types.iter().enumerate().filter(|(_, ty)| !ty.is_token()) {
        require!(ty.is_tensor(), "{name} {position} must be a ranked tensor or a token, not {ty}");
        tensor(ty, ANY, format_args!("{name} {position}"))?;
    }
    Ok(types)
}

pub fn branches(site: Site, selector: ElementType) -> Result<Vec<Type>> {
    let ([found], expected) = (site.tensors([ANY])?, site.scalar(selector));
    require!(found == expected, "the branch must be chosen by {expected}, not by {found}");
    let branches = site.regions.iter().copied().map(Region::of).collect_vec();
    let first = branches.first().ok_or_else(|| invalid!("it must have at least one branch"))?;
    let mut results = flat(first.gives.clone(), "result")?;
    for (position, branch) in branches.iter().enumerate() {
        let name = format!("branch {position}");
        branch.must_take(&name, &[])?;
        branch.must_give(format_args!("like branch 0, {name}"), &first.gives)?;
        // Each branch must fit the declared types, which their union alone would not show.
        if !site.declared.is_empty() {
            branch.must_give(format_args!("as declared, {name}"), site.declared)?;
        }
        for (result, &ty) in results.iter_mut().zip(&branch.gives) {
            if let Some((a, b)) = Tensor::of(*result).zip(Tensor::of(ty)) {
                *result = a.with_dims(a.dims.iter().zip(b.dims).map(|(a, b)| a.either(b))).ty();
            }
        }
    }
    Ok(results)
}

pub fn while_loop(site: Site) -> Result<Vec<Type>> {
    let carried = flat(site.operand_types(), "operand")?;
    let [condition, body] = site.regions()?;
    condition.must_take("the condition", &carried)?;
    condition.must_give("the condition", &[site.scalar(ElementType::Bool).ty()])?;
    body.must_take("the body", &carried)?;
    body.must_give("the body", &carried)?;
    Ok(carried)
}

pub fn composite(site: Site, name: &str) -> Result<Vec<Type>> {
    let is_word = |word: &str, extra: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    let is_namespaced = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.split_once('.').is_some_and(|(namespace, rest)| {
            is_word(namespace, "_") && rest.split('.').all(|word| is_word(word, "_$"))
        });
    require!(
        is_namespaced,
        "its name must have a namespace, as \"my_library.my_op\" has, but is {name:?}"
    );
    Ok(site.declared.to_vec())
}

pub fn tuple(site: Site) -> Result<Vec<Type>> {
    let members = site.operand_types();
    for (position, &ty) in members.iter().enumerate() {
        if !ty.is_token() && ty.tuple_members().is_none() {
            tensor(ty, ANY, format_args!("operand {position}"))?;
        }
    }
    Ok(vec![Type::tuple(site.context, &members)])
}

pub fn get_tuple_element(site: Site, index: usize) -> Result<Vec<Type>> {
    site.count(1)?;
    let ty = site.operands[0].ty();
    let members =
        ty.tuple_members().ok_or_else(|| invalid!("the operand must be a tuple, not {ty}"))?;
    require!(index < members.len(), "index {index} is out of range for {ty}");
    Ok(vec![members[index]])
}

pub fn after_all(site: Site) -> Result<Vec<Type>> {
    for (position, ty) in site.operand_types().into_iter().enumerate() {
        require!(ty.is_token(), "operand {position} must be a token, not {ty}");
    }
    Ok(vec![Type::token(site.context)])
}

fn check_tensors_then_token(types: &[Type], name: &str) -> Result<()> {
    let (last, data) = types
        .split_last()
        .ok_or_else(|| invalid!("it must have a token as its last {name}, but has none"))?;
    for (position, &ty) in data.iter().enumerate() {
        tensor(ty, ANY, format_args!("{name} {position}"))?;
    }
    require!(last.is_token(), "the last {name} must be a token, not {last}");
    Ok(())
}

pub fn outgoing(site: Site) -> Result<Vec<Type>> {
    check_tensors_then_token(&site.operand_types(), "operand")?;
    Ok(vec![Type::token(site.context)])
}

fn incoming(site: Site) -> Result<Vec<Type>> {
    site.count(1)?;
    after_all(site)?;
    check_tensors_then_token(site.declared, "result")?;
    Ok(site.declared.to_vec())
}

pub fn infeed(site: Site, layout: Option<Attr>) -> Result<Vec<Type>> {
    let results = incoming(site)?;
    if let Some(layout) = layout {
        let count = results.len() - 1;
        let is_integers = |row: &Attr| {
            row.as_array().is_some_and(|axes| axes.iter().all(|axis| axis.as_i64().is_some()))
        };
        let fits = layout
            .as_array()
            .is_some_and(|rows| rows.len() == count && rows.iter().all(is_integers));
        require!(
            fits,
            "the layout must hold an array of integers for each of the {count} tensors, but is {layout}"
        );
    }
    Ok(results)
}

pub fn send(site: Site, transfer: &Transfer) -> Result<Vec<Type>> {
    check_transfer(transfer, Channel::TO_HOST, "to the host")?;
    outgoing(site)
}

pub fn recv(site: Site, transfer: &Transfer) -> Result<Vec<Type>> {
    check_transfer(transfer, Channel::FROM_HOST, "from the host")?;
    incoming(site)
}

fn check_transfer(transfer: &Transfer, host_kind: i64, host_way: &str) -> Result<()> {
    let (kind, way) = match transfer.is_host_transfer {
        true => (host_kind, host_way),
        false => (Channel::BETWEEN_DEVICES, "between devices"),
    };
    let found = transfer.channel.kind;
    require!(found == kind, "a transfer {way} needs a channel of type {kind}, not {found}");
    collective::check_pairs(&transfer.pairs)
}
