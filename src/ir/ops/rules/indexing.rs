//! The rules of ops that read or write at positions that are values.

use super::*;

pub fn dynamic_slice(site: Site, sizes: &[i64]) -> Result<Tensor> {
    let operand = site.tensor(0, UNIFORM)?;
    check_starts(site, 1, &operand)?;
    Ok(operand.with_dims(slice_dims(&operand, sizes)?))
}

pub fn dynamic_update_slice(site: Site) -> Result<Tensor> {
    let (operand, update) = (site.tensor(0, UNIFORM)?, site.tensor(1, UNIFORM)?);
    same_element(&operand, &update, "the operand and the update")?;
    require!(
        update.rank() == operand.rank(),
        "the update {update} must have the rank of {operand}"
    );
    check_starts(site, 2, &operand)?;
    require!(fits_in(&update.dims, &operand.dims), "the update {update} does not fit in {operand}");
    Ok(operand)
}

fn fits_in(part: &[Dim], whole: &[Dim]) -> bool {
    part.iter().zip(whole).all(|(part, whole)| part.size().is_none_or(|size| whole.may_hold(size)))
}

/// Checks that the operands from `first` on are a start for each axis.
fn check_starts(site: Site, first: usize, operand: &Tensor) -> Result<()> {
    let starts = site.range(first..site.operands.len(), INTEGERS)?;
    check_per_axis(starts.len(), operand, "start indices")?;
    starts.iter().try_for_each(|start| {
        check_scalar(start, "a start index")?;
        same_element(&starts[0], start, "the start indices")
    })
}

fn slice_dims(operand: &Tensor, sizes: &[i64]) -> Result<Vec<Dim>> {
    check_per_axis(sizes.len(), operand, "slice sizes")?;
    for (axis, (&size, dim)) in sizes.iter().zip(&operand.dims).enumerate() {
        require!(size >= 0, "the slice size along axis {axis} is negative: {size}");
        require!(dim.may_hold(size), "the slice size {size} exceeds the size {dim} of axis {axis}");
    }
    Ok(sizes.iter().copied().map(Dim::Static).collect())
}

pub fn gather(site: Site, gather: &Gather) -> Result<Tensor> {
    let [operand, indices] = site.tensors([UNIFORM, INTEGERS])?;
    gathered(&operand, &indices, &gather.indexing, Some(&gather.slice_sizes))
}

pub fn dynamic_gather(site: Site, gather: &Gather) -> Result<Tensor> {
    let [operand, indices, _] = site.tensors([UNIFORM, INTEGERS, EXTENTS])?;
    let sizes = site.extents(2, operand.rank(), "the slice sizes")?;
    gathered(&operand, &indices, &gather.indexing, sizes.as_deref())
}

fn gathered(
    operand: &Tensor,
    indices: &Tensor,
    indexing: &Indexing,
    sizes: Option<&[i64]>,
) -> Result<Tensor> {
    let mut dims = batch_dims(operand, indices, indexing)?;
    let slice = match sizes {
        Some(sizes) => slice_dims(operand, sizes)?,
        None => vec![Dim::Unknown; operand.rank()],
    };
    for &axis in indexing.collapsed_axes.iter().chain(&indexing.operand_batch) {
        let size = slice[axis].size().unwrap_or(1);
        require!(
            size <= 1,
            "axis {axis} is collapsed or batched, so its slice size cannot be {size}"
        );
    }
    for (&to, from) in indexing.window_axes.iter().zip(indexing.operand_window_axes(operand.rank()))
    {
        dims.insert(to, slice[from]);
    }
    Ok(operand.with_dims(dims))
}

/// Checks the dimension numbers of a gather or a scatter, and gives the dimensions of the slices
/// that are not within a window.
fn batch_dims(operand: &Tensor, indices: &Tensor, indexing: &Indexing) -> Result<Vec<Dim>> {
    let Indexing { window_axes, collapsed_axes, operand_batch, indices_batch, start_axes, .. } =
        indexing;
    let (rank, vector_axis) = (operand.rank(), indexing.index_vector_axis);
    require!(
        vector_axis <= indices.rank(),
        "the index vector axis {vector_axis} is past the rank of the indices {indices}"
    );
    let mut batch = indices.dims.clone();
    let components =
        if vector_axis < batch.len() { batch.remove(vector_axis) } else { Dim::Static(1) };

    check_axes(window_axes, batch.len() + window_axes.len(), "the window axes")?;
    check_axes(collapsed_axes, rank, "the collapsed axes")?;
    check_axes(operand_batch, rank, "the operand's batch axes")?;
    check_axes(indices_batch, indices.rank(), "the indices' batch axes")?;
    check_axes(start_axes, rank, "the start axes")?;
    for (axes, name) in
        [(window_axes, "window"), (collapsed_axes, "collapsed"), (operand_batch, "operand's batch")]
    {
        require!(axes.is_sorted(), "the {name} axes {axes:?} must be in increasing order");
    }
    for axis in operand_batch {
        require!(!collapsed_axes.contains(axis), "axis {axis} is both collapsed and a batch axis");
        require!(!start_axes.contains(axis), "axis {axis} is both a start axis and a batch axis");
    }
    require!(
        window_axes.len() + collapsed_axes.len() + operand_batch.len() == rank,
        "the window axes {window_axes:?}, collapsed axes {collapsed_axes:?} and batch axes \
         {operand_batch:?} must together be as many as the {rank} axes of {operand}"
    );
    require!(
        !indices_batch.contains(&vector_axis),
        "the index vector axis {vector_axis} is among the indices' batch axes {indices_batch:?}"
    );
    let (ours, theirs) = (operand.dims_at(operand_batch), indices.dims_at(indices_batch));
    require!(
        merge_dims(&ours, &theirs).is_some(),
        "the batch dimensions are {} in the operand, but {} in the indices",
        show(&ours),
        show(&theirs)
    );
    require!(
        components.may_equal(Dim::Static(start_axes.len() as i64)),
        "an index vector of {indices} has length {components}, but the start axes are {start_axes:?}"
    );
    Ok(batch)
}

pub fn scatter(site: Site, indexing: &Indexing) -> Result<Vec<Type>> {
    let (total, count) = (site.operands.len(), site.operands.len() / 2);
    require!(
        count > 0 && total % 2 == 1,
        "it takes some inputs, indices, and an update for each input, not {total} operands"
    );
    let (inputs, updates) =
        (site.range(0..count, UNIFORM)?, site.range(count + 1..total, UNIFORM)?);
    let indices = site.tensor(count, EXTENTS)?;
    let input = inputs[0].with_dims(common_dims(&inputs, "the inputs")?);
    let update = updates[0].with_dims(common_dims(&updates, "the updates")?);

    let batch = batch_dims(&input, &indices, indexing)?;
    let rank = batch.len() + indexing.window_axes.len();
    require!(update.rank() == rank, "the updates must have rank {rank}, but are {update}");
    let update_batch = update.dims_at(&other_axes(rank, &[&indexing.window_axes]));
    require!(
        merge_dims(&update_batch, &batch).is_some(),
        "outside their windows the updates have the dimensions {}, but the indices have {}",
        show(&update_batch),
        show(&batch)
    );
    let window = update.dims_at(&indexing.window_axes);
    let room = input.dims_at(&indexing.operand_window_axes(input.rank()));
    require!(
        fits_in(&window, &room),
        "the window {} does not fit in {}",
        show(&window),
        show(&room)
    );

    let [combiner] = site.regions()?;
    let scalars = inputs.iter().map(|input| input.with_dims([])).collect_vec();
    let elements = reduction::accumulators(&combiner, &updates, &scalars, &[])?;
    Ok(reduction::results(&input.dims, elements))
}

pub fn index_select(site: Site, axis: i64, batch_axes: i64) -> Result<Tensor> {
    let [operand, indices] = site.tensors([UNIFORM, INTEGERS])?;
    let resolve =
        |axis: i64, rank: usize| usize::try_from(if axis < 0 { axis + rank as i64 } else { axis });
    let (Ok(selected), Ok(batch)) =
        (resolve(axis, operand.rank()), resolve(batch_axes, indices.rank()))
    else {
        return Err(invalid!("axis {axis} or the {batch_axes} batch axes are out of range"));
    };
    check_axis(selected, operand.rank(), "axis")?;
    require!(
        batch <= selected.min(indices.rank())
            && merge_dims(&operand.dims[..batch], &indices.dims[..batch]).is_some(),
        "{operand} and {indices} must share {batch} batch dimensions before axis {selected}"
    );
    let (before, after) = (&operand.dims[..selected], &operand.dims[selected + 1..]);
    Ok(operand.with_dims([before, &indices.dims[batch..], after].concat()))
}
