//! ONNX's `Attention`. The runner does the two matrix products, and actkern all between them.

use actkern::Softmax;
use anyhow::{Result, bail};

use crate::calls::{Answer, on_each_isa};
use crate::onnx::{Tensor, Type};
use crate::wheel::Case;

/// Vectors, as `[batch][head][position]`.
type Heads<'a> = Vec<Vec<Vec<&'a [f32]>>>;

pub fn attention(case: &Case) -> Result<Answer> {
    let (node, q) = (&case.node, case.required_input(0)?);
    let (queries, keys, values) = (split(case, q, "q")?, cached(case, 1)?, cached(case, 2)?);
    let (heads, rows, cols) = (queries[0].len(), queries[0][0].len(), keys[0][0].len());
    let (sharing, width) = (heads / keys[0].len(), values[0][0][0].len());

    let scale = node.float("scale", (queries[0][0][0].len() as f32).sqrt().recip());
    let mut softmax = Softmax::new().scale(scale).queries(rows);
    if let cap = node.float("softcap", 0.0)
        && cap > 0.0
    {
        softmax = softmax.softcap(cap);
    }
    if node.int("is_causal", 0) != 0 {
        softmax = softmax.causal(case.input(4)?.map_or(0, |past| past.dims[2]));
    }

    on_each_isa(case, "softmax", |isa, y| {
        for (batch, y) in y.chunks_mut(heads * rows * width).enumerate() {
            let mut scores = Vec::new();
            for (head, queries) in queries[batch].iter().enumerate() {
                for query in queries {
                    let keys = keys[batch][head / sharing].iter();
                    scores.extend(keys.map(|key| dot(query, key.iter().copied())));
                }
            }
            let mask = mask(case, batch, cols)?;
            let softmax = mask.as_ref().map_or(softmax, |mask| softmax.mask(mask));
            softmax.with_isa(isa)?.apply_in_place(&mut scores, cols)?;

            for (row, weights) in scores.chunks(cols).enumerate() {
                let (head, query) = (row / rows, row % rows);
                let place = if q.dims.len() == 3 { query * heads + head } else { row };
                for (i, y) in y[place * width..][..width].iter_mut().enumerate() {
                    *y = dot(weights, values[batch][head / sharing].iter().map(|value| value[i]));
                }
            }
        }
        Ok(())
    })
}

fn dot(a: &[f32], b: impl Iterator<Item = f32>) -> f32 {
    a.iter().zip(b).map(|(&a, b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
}

/// A tensor of three axes has its heads side by side in the last.
fn split<'a>(case: &Case, tensor: &'a Tensor, kind: &str) -> Result<Heads<'a>> {
    let (batches, heads, len, [head_step, position_step]) = match tensor.dims[..] {
        _ if tensor.values.is_empty() => bail!("`{}` is empty", tensor.name),
        [batches, heads, len, _] => (batches, heads, len, [len, 1]),
        [batches, len, _] => {
            let heads = case.node.int(&format!("{kind}_num_heads"), 1).try_into()?;
            (batches, heads, len, [1, heads])
        }
        _ => bail!("`{}` has neither 3 axes nor 4", tensor.name),
    };
    let width = tensor.values.len() / (batches * heads * len);
    let head = |batch: usize, head: usize| {
        let first = batch * heads * len + head * head_step;
        (0..len).map(|i| &tensor.values[(first + i * position_step) * width..][..width]).collect()
    };
    Ok((0..batches).map(|batch| (0..heads).map(|i| head(batch, i)).collect()).collect())
}

/// The keys or the values, after their past ones, which are three inputs further on.
fn cached(case: &Case, position: usize) -> Result<Heads<'_>> {
    let mut all = split(case, case.required_input(position)?, "kv")?;
    if let Some(past) = case.input(position + 3)? {
        let past = split(case, past, "kv")?.into_iter().flatten();
        for (head, past) in all.iter_mut().flatten().zip(past) {
            head.splice(..0, past);
        }
    }
    Ok(all)
}

/// What to add to one batch's scores. Keys beyond the mask, or the batch's length, are hidden.
fn mask(case: &Case, batch: usize, cols: usize) -> Result<Option<Vec<f32>>> {
    let len = case.input(6)?.map(|lengths| lengths.values[batch] as usize);
    let padded = |row: &[f32]| -> Vec<f32> {
        let kept = row.iter().copied().take(len.unwrap_or(cols));
        kept.chain(std::iter::repeat(f32::NEG_INFINITY)).take(cols).collect()
    };
    let Some(mask) = case.input(3)? else { return Ok(len.map(|_| padded(&vec![0.0; cols]))) };
    let (batches, mask_cols) = match mask.dims[..] {
        [batches, _, _, cols] => (batches, cols),
        [.., cols] => (1, cols),
        [] => bail!("the mask has no axes"),
    };
    let size = mask.values.len() / batches;
    let mut addends = mask.values[batch % batches * size..][..size].to_vec();
    if mask.element == Type::Bool {
        // True adds 0, and false -inf.
        addends.iter_mut().for_each(|keep| *keep = keep.ln());
    }
    Ok(Some(addends.chunks(mask_cols).flat_map(padded).collect()))
}
