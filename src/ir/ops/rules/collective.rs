//! The rules of ops that processes run together, and of their asynchronous form.
//!
//! The number of processes is known only when a program is compiled, and with it the size of a
//! group that spans partitions or is left empty. So a gathered or scattered dimension need only
//! be a multiple or a divisor here.

use super::*;

/// Checks that the ids are distinct, and gives them in order.
fn check_distinct(groups: &Groups) -> Result<Vec<i64>> {
    let ids = groups.ids.concat().into_iter().sorted().collect_vec();
    if let Some(id) = ids.first() {
        require!(*id >= 0, "the groups hold the negative id {id}");
    }
    if let Some((id, _)) = ids.iter().tuple_windows().find(|(a, b)| a == b) {
        return Err(invalid!("id {id} is in the groups more than once"));
    }
    if groups.use_global_device_ids {
        require!(!ids.is_empty(), "with global device ids, the groups cannot be empty");
        let channel = groups.channel.map_or(0, |channel| channel.id);
        require!(channel > 0, "global device ids need a positive channel id, not {channel}");
    }
    Ok(ids)
}

/// Checks that each process is in exactly one group.
fn check_partition(groups: &Groups) -> Result<()> {
    match (0..).zip(check_distinct(groups)?).find(|(expected, id)| expected != id) {
        Some((missing, _)) => {
            Err(invalid!("id {missing} is in none of the groups {:?}", groups.ids))
        }
        None => Ok(()),
    }
}

/// The size that each group has, unless there are none.
fn group_size(groups: &Groups) -> Result<Option<i64>> {
    check_partition(groups)?;
    require!(
        groups.ids.iter().map(Vec::len).all_equal(),
        "the groups {:?} must have one size",
        groups.ids
    );
    Ok(groups.ids.first().map(|group| group.len() as i64).filter(|&size| size > 0))
}

/// The dimension `axis` of a result, as it is declared, or else as the size of a group makes it.
fn resized(site: Site, position: usize, axis: usize, by_group: Option<Dim>) -> Result<Dim> {
    match site.optional_result(position, UNIFORM)? {
        Some(declared) => Ok(declared.dims.get(axis).copied().unwrap_or(Dim::Unknown)),
        None => {
            by_group.ok_or_else(|| invalid!("without groups, the type of its result must be given"))
        }
    }
}

fn check_whole_parts(whole: Dim, part: Dim, axis: usize) -> Result<()> {
    require!(whole.size() != Some(0) && part.size() != Some(0), "axis {axis} cannot be empty");
    require!(
        part.size().is_none_or(|part| whole.may_divide_by(part)),
        "along axis {axis}, the whole has size {whole}, which is no multiple of a part's size {part}"
    );
    Ok(())
}

pub fn all_gather(site: Site, axis: usize, groups: &Groups) -> Result<Vec<Type>> {
    let size = group_size(groups)?;
    let gather = |(position, operand): (usize, &Tensor)| {
        check_axis(axis, operand.rank(), "axis")?;
        let part = operand.dims[axis];
        let by_group = size.map(|size| part.map(|part| part * i128::from(size))).transpose()?;
        let whole = resized(site, position, axis, by_group)?;
        check_whole_parts(whole, part, axis)?;
        Ok(operand.with_dim(axis, whole).ty())
    };
    site.variadic(UNIFORM)?.iter().enumerate().map(gather).collect()
}

pub fn reduce_scatter(site: Site, axis: usize, groups: &Groups) -> Result<Tensor> {
    let [operand] = site.tensors([UNIFORM])?;
    let size = group_size(groups)?;
    let [combiner] = site.regions()?;
    let element = reduction::scalar_accumulator(&combiner, &operand)?;
    check_axis(axis, operand.rank(), "axis")?;
    let whole = operand.dims[axis];
    if let Some(size) = size {
        require!(
            whole.may_divide_by(size),
            "the size {whole} of axis {axis} does not divide among {size} processes"
        );
    }
    let by_group = size.map(|size| whole.map(|whole| whole / i128::from(size))).transpose()?;
    let part = resized(site, 0, axis, by_group)?;
    check_whole_parts(whole, part, axis)?;
    Ok(operand.with_dim(axis, part).with_element(element))
}

fn reduced(site: Site, operands: &[Tensor]) -> Result<Vec<Type>> {
    let [combiner] = site.regions()?;
    let reduce = |operand: &Tensor| {
        Ok(operand.with_element(reduction::scalar_accumulator(&combiner, operand)?).ty())
    };
    operands.iter().map(reduce).collect()
}

pub fn all_reduce(site: Site, groups: &Groups) -> Result<Vec<Type>> {
    check_partition(groups)?;
    reduced(site, &site.variadic(UNIFORM)?)
}

pub fn cross_replica_sum(site: Site, groups: &Groups) -> Result<Tensor> {
    check_distinct(groups)?;
    site.tensors([UNIFORM]).map(|[operand]| operand)
}

pub fn all_to_all(
    site: Site,
    [split, concat]: [usize; 2],
    count: i64,
    groups: &Groups,
) -> Result<Vec<Type>> {
    require!(count > 0, "the split count must be positive, not {count}");
    let exchange = |mut tensor: Tensor| {
        check_axis(split, tensor.rank(), "the split axis")?;
        check_axis(concat, tensor.rank(), "the concatenation axis")?;
        let dim = tensor.dims[split];
        require!(
            dim.may_divide_by(count),
            "the size {dim} of axis {split} does not split in {count}"
        );
        tensor.dims[split] = dim.map(|size| size / i128::from(count))?;
        tensor.dims[concat] = tensor.dims[concat].map(|size| size * i128::from(count))?;
        Ok(tensor.ty())
    };
    let results = site.variadic(UNIFORM)?.into_iter().map(exchange).try_collect()?;
    let holds = group_size(groups)? == Some(count);
    require!(
        holds,
        "each group must have the {count} processes of the split count, but the groups are {:?}",
        groups.ids
    );
    Ok(results)
}

/// The operands that are data, without the vector of roots.
fn rooted(site: Site, groups: &Groups, has_dynamic_root: bool) -> Result<Vec<Tensor>> {
    site.at_least(1 + usize::from(has_dynamic_root))?;
    check_distinct(groups)?;
    let mut operands = site.variadic(UNIFORM)?;
    if let Some(roots) = operands.pop_if(|_| has_dynamic_root) {
        let expected =
            site.scalar(ElementType::I32).with_dims([Dim::Static(operands.len() as i64)]);
        require!(
            roots == expected,
            "the roots must be {expected}, one for each other operand, not {roots}"
        );
    }
    Ok(operands)
}

pub fn broadcast(site: Site, groups: &Groups, has_dynamic_root: bool) -> Result<Vec<Type>> {
    Ok(types(&rooted(site, groups, has_dynamic_root)?))
}

pub fn reduce(site: Site, groups: &Groups, has_dynamic_root: bool) -> Result<Vec<Type>> {
    reduced(site, &rooted(site, groups, has_dynamic_root)?)
}

pub fn permute(site: Site, pairs: &[[i64; 2]]) -> Result<Tensor> {
    check_pairs(pairs)?;
    site.tensors([UNIFORM]).map(|[operand]| operand)
}

pub fn check_pairs(pairs: &[[i64; 2]]) -> Result<()> {
    for (side, name) in ["source", "target"].into_iter().enumerate() {
        let ids = || pairs.iter().map(|pair| pair[side]);
        if let Some(id) = ids().find(|&id| id < 0) {
            return Err(invalid!("a {name} has the negative id {id}"));
        }
        if let Some(id) = ids().duplicates().next() {
            return Err(invalid!("process {id} is the {name} of more than one pair"));
        }
    }
    Ok(())
}

pub fn to_local(site: Site, parts: &[i64]) -> Result<Tensor> {
    resized_by(site, parts, |dim, parts| {
        require!(
            dim.may_divide_by(parts),
            "a dimension of {dim} does not divide among {parts} devices"
        );
        dim.map(|size| size / i128::from(parts))
    })
}

pub fn to_global(site: Site, parts: &[i64]) -> Result<Tensor> {
    resized_by(site, parts, |dim, parts| dim.map(|size| size * i128::from(parts)))
}

fn resized_by(site: Site, parts: &[i64], resize: fn(Dim, i64) -> Result<Dim>) -> Result<Tensor> {
    let [operand] = site.tensors([ANY])?;
    check_per_axis(parts.len(), &operand, "numbers of parts")?;
    require!(parts.iter().all(|&parts| parts > 0), "the numbers of parts must be positive");
    let dims = operand.dims.iter().zip(parts).map(|(&dim, &parts)| resize(dim, parts));
    Ok(operand.with_dims(dims.collect::<Result<Vec<_>>>()?))
}

pub fn async_start(site: Site) -> Result<Vec<Type>> {
    use OpKind::*;
    let operands = types(&site.range(0..site.operands.len(), UNIFORM)?);
    let [body] = site.regions()?;
    let ops = site.regions[0].ops();
    let [op, _] = ops[..] else {
        return Err(invalid!("its body must hold one op and a return, not {} ops", ops.len()));
    };
    let can_wait = matches!(
        OpKind::of(op)?,
        AllGather { .. }
            | AllReduce(_)
            | AllToAll { .. }
            | CollectiveBroadcast { .. }
            | CollectivePermute { .. }
            | CollectiveReduce { .. }
            | ReduceScatter { .. }
            | Slice(_)
            | DynamicSlice { .. }
            | DynamicUpdateSlice
    );
    require!(can_wait, "its body must hold a collective op or a slice, not `{}`", op.name());
    body.must_take("the body", &operands)?;
    Ok(vec![Type::future(site.context, &body.gives)])
}

pub fn async_done(site: Site) -> Result<Vec<Type>> {
    site.count(1)?;
    let ty = site.operands[0].ty();
    ty.future_members().ok_or_else(|| invalid!("the operand must be a future, not {ty}"))
}
