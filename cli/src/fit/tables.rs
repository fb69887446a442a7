//! `actkern fit --tables`: the values of the tables in `math/`, from their `fit` records.

use std::path::Path;

use actkern_codegen::__private::read_alone;
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Value};

use super::draft::numbers;
use super::exact::Exact;
use super::interval::Interval;
use super::minimax::{Lawson, Pattern, Point, Rational, nodes, to_f32};
use crate::files::{self, Edit};
use crate::{hex, layout, output};

/// New values change a kernel's bits, and so need a new sweep. They must be this much better for that.
const WORTHWHILE: f64 = 2.0;
const MOST_TERMS: usize = 32;

/// docs/spec-format.md describes its keys.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Record {
    function: String,
    entries: u8,
    interval: Vec<String>,
    degree: usize,
    fixed: Vec<String>,
    omit: usize,
    weight: Option<String>,
    denominator: Option<String>,
    monic: bool,
    half: bool,
    pieces: u8,
}

/// The values of one table, or of one of its pieces, and of any denominator.
struct Refit {
    found: Rational,
    error: f64,
    standing_error: f64,
}

/// Refits those whose names contain one of `filters`. Gives whether any has changed.
pub fn run(folder: &Path, filters: &[String], is_dry: bool) -> Result<bool> {
    let math = folder.join("math");
    let entries = math.read_dir().with_context(|| format!("cannot list {}", math.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    // Editors leave hidden files, which the generator sets aside too.
    paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    paths.sort();
    let (mut edits, mut rows) = (Vec::new(), Vec::new());
    for path in paths {
        let mut edit = Edit::open(&path)?;
        let mut document: DocumentMut =
            edit.text.parse().with_context(|| format!("cannot read {}", path.display()))?;
        let Some(tables) = document.get_mut("tables") else { continue };
        let names = Vec::from_iter(
            tables
                .as_table_like()
                .iter()
                .flat_map(|tables| tables.iter())
                .map(|(name, _)| name.to_owned()),
        );
        for name in names
            .iter()
            .filter(|name| filters.is_empty() || filters.iter().any(|filter| name.contains(filter)))
        {
            rows.extend(
                refit(tables, name)
                    .with_context(|| format!("cannot fit {name} in {}", path.display()))?,
            );
        }
        edit.text = document.to_string();
        edits.push(edit);
    }
    ensure!(!rows.is_empty(), "no table with a `fit` matches");
    output::print(output::table(["table", ">its error", ">a new fit's", "verdict"], rows))?;
    files::save(if is_dry { &[] } else { &edits })?;
    Ok(edits.iter().any(Edit::is_changed))
}

fn record(tables: &Item, name: &str) -> Result<Option<Record>> {
    let Some(fit) = tables.get(name).and_then(|table| table.get("fit")) else { return Ok(None) };
    let fit = fit.clone().into_value().ok().context("`fit` is not a table")?;
    Ok(Some(Record::deserialize(serde::de::IntoDeserializer::into_deserializer(fit))?))
}

/// A value that is no f32 is NaN, so that the table is replaced.
fn values(array: Option<&Item>) -> Vec<f64> {
    let number = |value: &Value| match value.as_str() {
        Some(text) => hex::parse(text).ok().map(f64::from),
        None => value.as_float().or(value.as_integer().map(|whole| whole as f64)).map(to_f32),
    };
    array
        .and_then(Item::as_array)
        .into_iter()
        .flatten()
        .map(|value| number(value).unwrap_or(f64::NAN))
        .collect()
}

fn set(table: &mut Item, key: &str, array: Array) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => layout::replace(old, array.into()),
        None => table[key] = toml_edit::value(array),
    }
}

/// Updates the table, and gives its row of the report. A denominator is fitted with its numerator.
fn refit(tables: &mut Item, name: &str) -> Result<Option<[String; 4]>> {
    let Some(own) = record(tables, name)?.filter(|record| !record.function.is_empty()) else {
        return Ok(None);
    };
    let other = own.denominator.as_deref();
    let below = other
        .map(|other| {
            record(tables, other)?.with_context(|| format!("`{other}` has no `fit` in this file"))
        })
        .transpose()?;
    let standing = |piece: usize| Rational {
        above: values(if own.pieces > 0 {
            tables[name].get("pieces").and_then(|pieces| pieces.get(piece))
        } else {
            tables[name].get("values")
        }),
        below: other.map_or(vec![1.0], |other| values(tables[other].get("values"))),
    };
    let refits = (0..own.pieces.max(1))
        .map(|piece| own.refit(piece.into(), below.as_ref(), standing(piece.into())));
    let refits = refits.collect::<Result<Vec<_>>>()?;
    let largest = |of: fn(&Refit) -> f64| refits.iter().map(of).fold(0.0, f64::max);
    let (error, standing_error) =
        (largest(|refit| refit.error), largest(|refit| refit.standing_error));
    let is_better = WORTHWHILE * error < standing_error;
    if is_better {
        let array = |values: &[f64]| numbers(values.iter().map(|&value| value as f32));
        if own.pieces == 0 {
            set(&mut tables[name], "values", array(&refits[0].found.above));
        } else {
            let mut pieces = Array::from_iter(refits.iter().map(|refit| array(&refit.found.above)));
            pieces.iter_mut().for_each(|piece| piece.decor_mut().set_prefix("\n    "));
            pieces.set_trailing_comma(true);
            pieces.set_trailing("\n");
            set(&mut tables[name], "pieces", pieces);
        }
        other
            .into_iter()
            .for_each(|other| set(&mut tables[other], "values", array(&refits[0].found.below)));
    }
    let verdict = if is_better { "replaced" } else { "kept" };
    Ok(Some([
        name.to_owned(),
        format!("{standing_error:.2e}"),
        format!("{error:.2e}"),
        verdict.to_owned(),
    ]))
}

impl Record {
    fn refit(&self, piece: f64, below: Option<&Self>, mut standing: Rational) -> Result<Refit> {
        let read = |text: &str| Ok::<_, anyhow::Error>(Exact::new(&read_alone(text, &["x", "i"])?));
        let constant = |text: &String| Ok(read(text)?.at(0.0, &[piece]));
        let function = read(&self.function)?;
        if self.entries > 0 {
            let above = Vec::from_iter(
                (0..self.entries).map(|at| to_f32(function.at(at.into(), &[piece]))),
            );
            // An entry that is itself a rounding error is known only to an ULP.
            let is_same =
                |(new, old): (&f64, &f64)| (new - old).abs() <= f64::from(f32::EPSILON) * new.abs();
            let stands = above.len() == standing.above.len()
                && above.iter().zip(&standing.above).all(is_same);
            let standing_error = if stands { 0.0 } else { f64::INFINITY };
            return Ok(Refit { found: Rational { above, ..standing }, error: 0.0, standing_error });
        }
        let [low, high] = &self.interval[..] else { bail!("`interval` has two ends") };
        let degree_below = below.map_or(0, |below| below.degree);
        ensure!(
            self.omit <= self.fixed.len() && self.fixed.len() <= self.degree,
            "`omit` is at most the number `fixed`, and that at most `degree`"
        );
        ensure!(
            self.degree.max(degree_below) < MOST_TERMS,
            "a degree is below the limit of {MOST_TERMS}"
        );
        let weight = self.weight.as_deref().map(read).transpose()?;
        let point = |x: f64| {
            let value = function.at(x, &[piece]);
            Point {
                x,
                value,
                weight: weight.as_ref().map_or(1.0 / value, |weight| weight.at(x, &[piece])).abs(),
            }
        };
        let points = Vec::from_iter(
            nodes(
                Interval(constant(low)?, constant(high)?),
                if self.pieces > 0 { 40 } else { 300 },
            )
            .map(point),
        );

        let fixed =
            self.fixed.iter().map(|text| constant(text).map(to_f32)).collect::<Result<Vec<_>>>()?;
        let mut pattern = Pattern {
            above: fixed.iter().copied().map(Some).collect(),
            below: vec![None; degree_below + 1],
        };
        pattern.above.resize(self.degree + 1, None);
        // No other constant term has a finite relative error at a root.
        if weight.is_none() && constant(low)? == 0.0 && function.at(0.0, &[piece]) == 0.0 {
            pattern.above[0].get_or_insert(0.0);
        }
        pattern.above[self.degree] = self.monic.then_some(1.0);
        pattern.below[if below.is_some_and(|below| below.monic) { degree_below } else { 0 }] =
            Some(1.0);
        let round = if self.half { |value| f16::from_f64(value).to_f64() } else { to_f32 };
        let mut found = Lawson::new(&points, pattern)
            .rounded(120, round)
            .context("the function is not finite there, or no fit exists")?;
        let error = found.error(&points);
        ensure!(error.is_finite(), "the denominator has a zero in the interval");

        standing.above.splice(..0, fixed[..self.omit].iter().copied());
        let has_shape =
            (standing.above.len(), standing.below.len()) == (found.above.len(), found.below.len());
        found.above.drain(..self.omit);
        Ok(Refit {
            found,
            error,
            standing_error: if has_shape { standing.error(&points) } else { f64::INFINITY },
        })
    }
}
