//! The normalisations.

use actkern::{Activation, GroupNorm, Identity, LayerNorm, RmsNorm, Rows};
use anyhow::{Result, bail, ensure};

use crate::calls::{Answer, on_each_isa};
use crate::wheel::Case;

fn epsilon(case: &Case) -> f32 {
    case.node.float("epsilon", 1e-5)
}

/// A weight or a bias, which must span the axes that make up a row.
fn per_column(case: &Case, position: usize) -> Result<&[f32]> {
    let tensor = case.required_input(position)?;
    ensure!(tensor.dims == case.dims_from_axis()?, "the runner cannot broadcast `{}`", tensor.name);
    Ok(&tensor.values)
}

/// The channels of the input, and the positions in each.
fn channels_first(case: &Case) -> Result<(usize, usize)> {
    let [_, channels, ref positions @ ..] = case.required_input(0)?.dims[..] else {
        bail!("the input has no channels");
    };
    Ok((channels, positions.iter().product()))
}

pub fn rms(case: &Case) -> Result<Answer> {
    let (x, norm) = (case.required_input(0)?, RmsNorm::new(per_column(case, 1)?, epsilon(case)));
    on_each_isa(case, "rms_norm", |isa, y| Ok(norm.with_isa(isa)?.apply(&x.values, y)?))
}

pub fn layer(case: &Case) -> Result<Answer> {
    let x = case.required_input(0)?;
    let mut norm = LayerNorm::new(per_column(case, 1)?, epsilon(case));
    if case.input(2)?.is_some() {
        norm = norm.bias(per_column(case, 2)?);
    }
    on_each_isa(case, "layer_norm", |isa, y| Ok(norm.with_isa(isa)?.apply(&x.values, y)?))
}

/// Instance normalisation has no `num_groups`, and makes each channel a group.
pub fn group(case: &Case) -> Result<Answer> {
    let ([x, weight, bias], (channels, positions)) = (case.values()?, channels_first(case)?);
    let groups = case.node.int("num_groups", channels.try_into()?).try_into()?;
    let norm = GroupNorm::new(weight, groups, epsilon(case)).bias(bias);
    on_each_isa(case, "group_norm", |isa, y| Ok(norm.with_isa(isa)?.apply(x, y, positions)?))
}

/// As an engine does, this folds the statistics into a scale and a bias for each channel.
pub fn batch(case: &Case) -> Result<Answer> {
    if case.node.int("training_mode", 0) != 0 {
        return Ok(Answer::NotApplicable("training measures the whole batch".into()));
    }
    let [x, weight, bias, mean, variance] = case.values()?;
    let (channels, positions) = channels_first(case)?;
    let rows = case.required_input(0)?.dims[0] * channels;
    let fold = |channel: usize| {
        let scale = weight[channel] / (variance[channel] + epsilon(case)).sqrt();
        (scale, bias[channel] - mean[channel] * scale)
    };
    let (scales, biases): (Vec<_>, Vec<_>) = (0..channels).cycle().take(rows).map(fold).unzip();
    on_each_isa(case, "identity", |isa, y| {
        let call = Identity.on(x).row_scale(&scales).row_bias(&biases);
        Ok(call.rows(Rows::new(rows, positions)).with_isa(isa)?.write(y)?)
    })
}
