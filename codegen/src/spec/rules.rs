//! An op's edge rules.

use std::rc::Rc;

use serde::Deserialize;
use toml::Spanned;

use super::table::RawNumber;
use crate::error::{Error, Result};
use crate::formula::{Formula, parse};
use crate::source::{File, Text};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RawRules {
    domain: Option<[Spanned<RawNumber>; 2]>,
    when: Option<Spanned<String>>,
    range: Option<[Spanned<RawNumber>; 2]>,
    saturates: Vec<Spanned<RawSaturation>>,
    monotonic: bool,
    step_back: Option<Spanned<f32>>,
    keeps_zero_sign: bool,
    shrinks: bool,
    vanishing_tail: bool,
    row_relative: bool,
    limits: Option<bool>,
    absolute: Option<Spanned<RawNumber>>,
    unfused_absolute: Option<Spanned<RawNumber>>,
    inner: Option<Spanned<RawNumber>>,
    reach: Option<Spanned<RawNumber>>,
    worst: Vec<Spanned<RawNumber>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawSaturation {
    below: Option<Spanned<RawNumber>>,
    above: Option<Spanned<RawNumber>>,
    to: Spanned<RawNumber>,
}

impl RawRules {
    /// The two ends, or nothing.
    pub fn domain(&self) -> Vec<String> {
        self.domain.iter().flatten().map(written).collect()
    }
}

fn written(number: &Spanned<RawNumber>) -> String {
    match number.get_ref() {
        RawNumber::Integer(value) => value.to_string(),
        RawNumber::Float(value) => format!("{value:?}"),
        RawNumber::Text(text) => text.clone(),
    }
}

/// Each formula is an expression over the parameters.
pub struct Rules {
    pub domain: Option<Rc<[Formula; 2]>>,
    /// The condition under which `range` and `monotonic` hold.
    pub when: Option<Formula>,
    pub range: Option<[Formula; 2]>,
    pub saturates_below: Option<Saturation>,
    pub saturates_above: Option<Saturation>,
    pub monotonic: bool,
    /// The largest fall from one input to the next, in ULP.
    pub step_back: Option<f32>,
    pub keeps_zero_sign: bool,
    pub shrinks: bool,
    pub vanishing_tail: bool,
    pub row_relative: bool,
    /// Whether `exact` takes its limit where it is undefined at 0 or an infinity.
    pub takes_limits: bool,
    pub absolute: Option<Formula>,
    pub unfused_absolute: Option<Formula>,
    /// May also use `x`.
    pub inner: Option<Formula>,
    pub reach: Option<Formula>,
    pub worst: Vec<f32>,
}

pub struct Saturation {
    pub from: Formula,
    /// May also use `x`.
    pub to: Formula,
}

impl Rules {
    pub fn read(raw: &RawRules, file: &Rc<File>) -> Result<Self> {
        let expression = |raw: &Spanned<RawNumber>| {
            parse(&Text { value: written(raw), span: file.span(raw.span()) })
        };
        let limits = |pair: &Option<[Spanned<RawNumber>; 2]>| {
            pair.as_ref().map(|[low, high]| Ok([expression(low)?, expression(high)?])).transpose()
        };
        let (mut saturates_below, mut saturates_above) = (None, None);
        for entry in &raw.saturates {
            let RawSaturation { below, above, to } = entry.get_ref();
            let (side, from) = match (below, above) {
                (Some(from), None) if saturates_below.is_none() => (&mut saturates_below, from),
                (None, Some(from)) if saturates_above.is_none() => (&mut saturates_above, from),
                _ => {
                    return Err(Error::at(
                        &file.span(entry.span()),
                        "this entry needs a side of its own",
                    )
                    .hint("`saturates` has at most one entry with `below` and one with `above`"));
                }
            };
            *side = Some(Saturation { from: expression(from)?, to: expression(to)? });
        }
        if let Some(step) = &raw.step_back
            && !(raw.monotonic && (0.0..f32::INFINITY).contains(step.get_ref()))
        {
            let message = "`step_back` needs `monotonic = true`, and a finite number of ULP";
            return Err(Error::at(&file.span(step.span()), message)
                .hint("it is the most that a result may fall from one input to the next"));
        }
        Ok(Self {
            step_back: raw.step_back.as_ref().map(|step| *step.get_ref()),
            domain: limits(&raw.domain)?.map(Rc::new),
            when: raw.when.as_ref().map(|text| parse(&file.text(text))).transpose()?,
            inner: raw.inner.as_ref().map(expression).transpose()?,
            reach: raw.reach.as_ref().map(expression).transpose()?,
            range: limits(&raw.range)?,
            saturates_below,
            saturates_above,
            monotonic: raw.monotonic,
            keeps_zero_sign: raw.keeps_zero_sign,
            shrinks: raw.shrinks,
            vanishing_tail: raw.vanishing_tail,
            row_relative: raw.row_relative,
            takes_limits: raw.limits.unwrap_or(true),
            absolute: raw.absolute.as_ref().map(expression).transpose()?,
            unfused_absolute: raw.unfused_absolute.as_ref().map(expression).transpose()?,
            worst: raw
                .worst
                .iter()
                .map(|x| Ok(RawNumber::read(x, file)?.value as f32))
                .collect::<Result<_>>()?,
        })
    }
}
